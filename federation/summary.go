package federation

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/agent-reach/reach/federation/gossip"
	"github.com/agent-reach/reach/registry"
)

// A publisher rests in proportion to its work, so that a large catalog that
// changes all the time costs a bounded share of a core.
const (
	restFactor   = 10
	shortestRest = 50 * time.Millisecond
	longestRest  = 300 * time.Millisecond
)

// Publish keeps this region's summary current until ctx ends. changed signals
// that the view may have moved. Every hub derives the same summary.
func Publish(ctx context.Context, node *gossip.Node, view func() *registry.View, changed <-chan struct{}) {
	var published uint64
	var lines map[*registry.Service]gossip.Service
	for {
		if current := view(); current.SummaryIndex != published {
			start := time.Now()
			var summary gossip.Summary
			summary, lines = summarize(current, lines)
			node.Publish(summary)
			published = current.SummaryIndex
			time.Sleep(min(max(restFactor*time.Since(start), shortestRest), longestRest))
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// summarize reuses the lines of the services that have not changed.
func summarize(view *registry.View, known map[*registry.Service]gossip.Service) (gossip.Summary, map[*registry.Service]gossip.Service) {
	summary := gossip.Summary{Epoch: view.Epoch, Counter: view.SummaryIndex, Revocations: view.Revocations("").Digest()}
	for hub := range view.Hubs() {
		summary.Hubs = append(summary.Hubs, gossip.Hub{Node: hub.Node, API: hub.API, Peer: hub.Peer, Gossip: hub.Gossip})
	}
	lines := make(map[*registry.Service]gossip.Service, view.ServiceCount())
	for service := range view.Services("") {
		line, ok := known[service]
		if !ok {
			line = summaryLine(service.Exported())
		}
		if lines[service] = line; line.Name != "" {
			summary.Services = append(summary.Services, line)
		}
	}
	return summary, lines
}

func summaryLine(exported *registry.Service) gossip.Service {
	if exported == nil {
		return gossip.Service{}
	}
	var names []string
	for _, version := range exported.Versions {
		for _, capability := range version.Definition.Capabilities {
			names = append(names, cmp.Or(capability.SharedID, capability.Name))
		}
	}
	slices.Sort(names)
	return gossip.Service{Name: exported.Name, Digest: exported.Digest(), Capabilities: slices.Compact(names)}
}
