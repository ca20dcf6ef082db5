package hub

import (
	"fmt"

	"github.com/agent-reach/reach/federation"
	"github.com/agent-reach/reach/federation/gossip"
	"github.com/agent-reach/reach/internal/presence"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/rpc"
)

func (h *Hub) startMesh() (err error) {
	p := &h.parts
	p.Presence = presence.New(p.Node, &h.instances, p.Logger)
	h.onStop(p.Presence.Close)
	p.Mesh, err = peer.Start(peer.Config{
		Region:    p.Region,
		Listen:    h.config.QUIC.Listen,
		ServerTLS: p.Keys.HubServerTLS(""),
		ClientTLS: p.Keys.HubClientTLS,
		Identify:  h.identifyPeer,
		ResetKey:  p.Keys.Derive("quic reset " + p.Node),
		Serve: func(from peer.Hub) rpc.Service {
			if <-h.wired; h.api == nil {
				return rpc.Service{}
			}
			return h.api.PeerService(from)
		},
		OnUp: func(link *peer.Link) {
			if link.Hub().Region == p.Region {
				p.Presence.Resync(link.Hub().Node)
			}
		},
		Logger: p.Logger,
	})
	if err != nil {
		return fmt.Errorf("quic.listen: %w", err)
	}
	h.closing("quic", p.Mesh.Close)
	return nil
}

func (h *Hub) startRouting() error {
	p := &h.parts
	p.Federation = federation.New(p.Region, p.Mesh, func(region string, services []string) { p.Router.Forget(region, services) })
	config := router.Config{
		Region: p.Region, Node: p.Node, Limits: p.Limits, View: p.View, Instances: &h.instances, Regions: p.Federation,
		Policy: p.Rules.Policy, Quota: p.Quota, Approvals: p.Approvals, Risk: p.Risk, Once: p.Once, Audit: p.Audit, Metrics: h.metrics,
	}
	if err := h.trace(&config); err != nil {
		return err
	}
	p.Router = router.New(config)
	h.store.Observe(h.follow)
	return nil
}

// follow keeps the hub's soft state in step with the registry.
func (h *Hub) follow(change registry.Change) {
	p := &h.parts
	p.Router.Forget(p.Region, change.Services)
	for _, service := range change.Services {
		if change.After.Service(service) == nil {
			h.metrics.Forget(service)
		}
	}
	if change.HubsChanged() {
		addresses := map[string]string{}
		for hub := range change.After.Hubs() {
			addresses[hub.Node] = hub.Peer
		}
		delete(addresses, p.Node)
		p.Mesh.SetPeers(p.Region, addresses)
		siblings := map[string]presence.Link{}
		for _, link := range p.Mesh.Links(p.Region) {
			siblings[link.Hub().Node] = link
		}
		p.Presence.SetSiblings(siblings)
	}
	nudge(h.changed)
}

func (h *Hub) startGossip() (err error) {
	c, p := h.config, &h.parts
	p.Gossip, err = gossip.Start(gossip.Config{
		Node: c.Node, Region: c.Region, Federation: p.Keys.Federation(),
		Listen: c.Gossip.Listen, Advertise: c.Gossip.Advertise, Key: p.Keys.GossipKey(), Seeds: c.Seeds,
		Signer: summaryKeys{p.Keys, p.View}, Dir: h.dataPath("gossip"), OnChange: p.Federation.Learn, Logger: p.Logger,
	})
	if err != nil {
		return fmt.Errorf("starting gossip: %w", err)
	}
	h.closing("gossip", p.Gossip.Close)
	h.followMembership()
	return nil
}
