package hub

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/agent-reach/reach/cluster"
	"github.com/agent-reach/reach/federation"
	"github.com/agent-reach/reach/federation/gossip"
	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/peer"
)

const (
	announcePause = 100 * time.Millisecond
	// warmUp is the longest that a hub waits to hear from the others before it takes clients anyway.
	warmUp   = 2 * time.Second
	warmPoll = 10 * time.Millisecond
)

// join brings a started hub into service, and then runs its duties.
func (h *Hub) join(ctx context.Context) {
	p := &h.parts
	select {
	case <-p.Cluster.Ready():
	case <-ctx.Done():
		return
	}
	for h.announce(ctx) != nil {
		if !sleep.For(ctx, announcePause) {
			return
		}
	}
	var working sync.WaitGroup
	defer working.Wait()
	working.Go(func() { federation.Publish(ctx, p.Gossip, p.View, h.changed) })
	for _, duty := range h.duties {
		working.Go(func() { duty(ctx) })
	}

	// A hub that has not heard of the others' agents would turn their calls away.
	for waited := time.Duration(0); waited < warmUp && !h.heardFromAll(); waited += warmPoll {
		if !sleep.For(ctx, warmPoll) {
			return
		}
	}
	h.hearRevocations(ctx)
	h.api.Open()
	close(h.ready)
	p.Logger.Info("the hub is ready", "region", p.Region, "api", h.config.API.Advertise)
}

// announce records where this hub is reached, unless the registry says so already.
func (h *Hub) announce(ctx context.Context) error {
	c := h.config
	self := registry.Hub{
		Node: c.Node, API: c.API.Advertise, Peer: c.QUIC.Advertise, Gossip: c.Gossip.Advertise, Raft: c.Raft.Advertise, Metrics: c.Metrics.Advertise,
	}
	if known := h.store.View().Hub(c.Node); known != nil && *known == self {
		return nil
	}
	return h.parts.Catalog.Apply(ctx, registry.Command{Announce: &registry.Announce{Hub: self, Epoch: uint64(time.Now().UnixMilli())}})
}

func (h *Hub) heardFromAll() bool {
	p := &h.parts
	if slices.ContainsFunc(p.Cluster.Status().Members, func(m cluster.MemberStatus) bool { return m.ID != p.Node && !p.Presence.Heard(m.ID) }) {
		return false
	}
	regions := p.Gossip.Regions()
	described := func(seed string) bool {
		return slices.ContainsFunc(regions, func(r gossip.RegionStatus) bool {
			return r.Summary != nil && slices.ContainsFunc(r.Summary.Hubs, func(hub gossip.Hub) bool { return hub.Gossip == seed })
		})
	}
	for _, seed := range h.config.Seeds {
		if !described(seed) {
			return false
		}
	}
	return !slices.ContainsFunc(regions, func(r gossip.RegionStatus) bool {
		links := p.Mesh.Links(r.Region)
		return r.Region != p.Region && (len(links) == 0 || slices.ContainsFunc(links, func(l *peer.Link) bool { return !l.Healthy() }))
	})
}
