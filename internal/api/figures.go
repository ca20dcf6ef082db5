package api

import (
	"context"
	"sync"
	"time"

	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	peerFigures = "reach.peer.figures"
	// timeoutMargin is added to twice the p95 to suggest a timeout.
	timeoutMargin = 200 * time.Millisecond
)

// experience is what one hub has seen of an instance.
type experience struct {
	balance.Figures
	Degraded bool `json:"degraded,omitzero"`
}

func experiences(_ context.Context, s *Server, _ peer.Hub, query wire.ServiceQuery) (map[string]experience, error) {
	seen := map[string]experience{}
	for _, instance := range s.Router.Instances.Of(query.Service) {
		if figures := instance.Figures(); figures.Calls > 0 {
			seen[instance.ID] = experience{figures, instance.State() == wire.Degraded}
		}
	}
	return seen, nil
}

// addFigures fills in how the instances have done, through all hubs of the region that answer.
func (s *Server) addFigures(ctx context.Context, detail *wire.ServiceDetail) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	query, links := wire.ServiceQuery{Service: detail.Service}, s.Mesh.Links(s.Region)
	accounts := make([]map[string]experience, len(links)+1)
	var asking sync.WaitGroup
	for i, link := range links {
		if link.Healthy() {
			asking.Go(func() { _ = link.Request(ctx, peerFigures, query, &accounts[i]) }) // The others' calls still say something.
		}
	}
	accounts[len(links)], _ = experiences(ctx, s, peer.Hub{}, query)
	asking.Wait()

	for i := range detail.Instances {
		status := &detail.Instances[i]
		var all balance.Figures
		for _, account := range accounts {
			seen := account[status.ID]
			if all.Add(&seen.Figures); seen.Degraded && status.State == wire.Online {
				status.State = wire.Degraded
			}
		}
		if all.Calls > 0 {
			status.Calls, status.ErrorRate = int(all.Calls), float64(all.Errors)/float64(all.Calls)
			status.P95MS = float64(all.P95().Microseconds()) / 1000
			status.SuggestedTimeoutMS = (2*all.P95() + timeoutMargin).Milliseconds()
		}
	}
}
