package hub

import (
	"context"

	"github.com/agent-reach/reach/internal/endpoints"
	"github.com/agent-reach/reach/internal/endpoints/beats"
	"github.com/agent-reach/reach/internal/endpoints/ping"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/peer"
)

// startEndpoints comes after startRouting, whose observer makes the links to siblings.
func (h *Hub) startEndpoints() error {
	p, heartbeats := &h.parts, beats.New()
	p.Endpoints = endpoints.New(endpoints.Config{
		View: p.View, Directory: &h.instances, Beats: heartbeats, Guard: egress.Guard{OwnPorts: h.hubPorts},
		Secrets: p.Secrets.Of, Limits: p.Limits, Logger: p.Logger,
	})
	h.onStop(p.Endpoints.Close)
	p.Pinger = ping.New(peer.Hub{Region: p.Region, Node: p.Node}, p.Mesh, p.Presence, &h.instances)
	h.duties = append(h.duties, heartbeats.Run, func(context.Context) {
		p.Cluster.Lead(func(ctx context.Context) { p.Endpoints.KeepCurrent(ctx, p.Catalog.Rediscover) })
	}, func(ctx context.Context) { p.Endpoints.RefreshAnnounced(ctx, p.Catalog.Rediscover) })
	h.store.Observe(func(change registry.Change) {
		p.Endpoints.Follow(change)
		if change.HubsChanged() {
			siblings := map[string]beats.Link{}
			for _, link := range p.Mesh.Links(p.Region) {
				siblings[link.Hub().Node] = link
			}
			heartbeats.SetSiblings(siblings)
		}
	})
	return nil
}

// hubPorts lists the ports of every known hub, which no endpoint may point at.
func (h *Hub) hubPorts() []string {
	c := h.config
	ports := []string{c.API.Listen, c.Raft.Listen, c.Gossip.Listen, c.Metrics.Listen}
	for hub := range h.store.View().Hubs() {
		ports = append(ports, hub.API, hub.Raft, hub.Gossip, hub.Metrics)
	}
	for _, region := range h.parts.Federation.Names() {
		for _, hub := range h.parts.Federation.Summary(region).Hubs {
			ports = append(ports, hub.API, hub.Gossip)
		}
	}
	return ports
}
