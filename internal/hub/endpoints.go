package hub

import (
	"github.com/agent-reach/reach/internal/endpoints"
	"github.com/agent-reach/reach/transport/egress"
)

func (h *Hub) startEndpoints() error {
	p := &h.parts
	dialled := endpoints.New(endpoints.Config{
		View: p.View, Directory: &h.instances, Guard: egress.Guard{OwnPorts: h.hubPorts},
		Secrets: p.Secrets.Of, Limits: p.Limits, Logger: p.Logger,
	})
	h.onStop(dialled.Close)
	h.store.Observe(dialled.Follow)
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
