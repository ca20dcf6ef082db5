package api

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	crowdPoll = time.Second
	// leastCrowd is the number of clients below which they need not pace their return.
	leastCrowd = 500
)

// TellHubs gives connected clients the region's hubs, so that they can move to one that was added.
func (s *Server) TellHubs(ctx context.Context) { s.tell(ctx, s.connected()) }

// TellOfCrowd tells each client when the hub's clients have doubled since it last heard, until ctx ends.
// Those that came first would otherwise expect the next hub to be as quick for them as this one was.
func (s *Server) TellOfCrowd(ctx context.Context) {
	for sleep.For(ctx, crowdPoll) {
		if crowd := int64(s.Connections()); crowd >= leastCrowd {
			s.tell(ctx, slices.DeleteFunc(s.connected(), func(c *session) bool { return 2*c.crowdKnown.Load() > crowd }))
		}
	}
}

func (s *Server) tell(ctx context.Context, sessions []*session) {
	ctx, cancel := context.WithTimeout(ctx, movingTime)
	defer cancel()
	list := wire.HubList{Hubs: s.View().APIAddresses(), Connections: s.Connections()}
	var telling sync.WaitGroup
	for _, session := range sessions {
		if session.crowdKnown.Store(int64(list.Connections)); session.client.moves {
			// A client that does not understand hears at its next hello.
			telling.Go(func() { _ = session.conn.Request(ctx, wire.MethodHubs, list, nil) })
		}
	}
	telling.Wait()
}
