package api

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/agent-reach/reach/internal/version"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

const peerOutlook = "reach.peer.outlook"

// federationMap asks every hub of every region for its own account.
func federationMap(ctx context.Context, s *session, _ none) (wire.FederationMap, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	links := s.allLinks()
	hubs := make([]wire.MapHub, len(links)+1)
	var asking sync.WaitGroup
	for i, link := range links {
		asking.Go(func() {
			hub := &hubs[i]
			if !link.Healthy() || link.Request(ctx, peerOutlook, nil, hub) != nil {
				*hub = wire.MapHub{State: wire.HubUnreachable}
			}
			hub.Node, hub.Region = link.Hub().Node, link.Hub().Region
		})
	}
	hubs[len(links)], _ = outlook(ctx, s.Server, peer.Hub{}, none{})
	asking.Wait()

	// A hub that gave no account may be of an earlier release, or cut off from this one alone.
	for i := range hubs {
		if hub := &hubs[i]; hub.State == wire.HubUnreachable && reached(hub, hubs) {
			hub.State = wire.HubUp
		}
	}
	slices.SortFunc(hubs, func(a, b wire.MapHub) int {
		return cmp.Or(cmp.Compare(a.Region, b.Region), cmp.Compare(a.Node, b.Node))
	})
	return wire.FederationMap{Node: s.Node, Hubs: hubs}, nil
}

// reached reports whether any of the hubs has a working link to target.
func reached(target *wire.MapHub, hubs []wire.MapHub) bool {
	return slices.ContainsFunc(hubs, func(hub wire.MapHub) bool {
		return slices.ContainsFunc(hub.Links, func(l wire.MapLink) bool { return l.Up && l.Node == target.Node && l.Region == target.Region })
	})
}

func outlook(_ context.Context, s *Server, _ peer.Hub, _ none) (wire.MapHub, error) {
	hub := wire.MapHub{
		Node: s.Node, Region: s.Region, State: s.Cluster.Status().State, Unready: s.Ready() != nil, Version: version.Current(),
		Services: s.View().ServiceCount(), Connections: s.Connections(),
	}
	for _, link := range s.allLinks() {
		hub.Links = append(hub.Links, wire.MapLink{Region: link.Hub().Region, LinkStatus: linkStatus(link)})
	}
	return hub, nil
}

func (s *Server) allLinks() (links []*peer.Link) {
	for _, known := range s.Gossip.Regions() {
		links = append(links, s.Mesh.Links(known.Region)...)
	}
	return links
}
