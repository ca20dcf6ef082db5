package hub

import (
	"context"
	"crypto/tls"

	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/peer"
)

// followMembership has the hub act on hubs and regions that come and go, itself included.
func (h *Hub) followMembership() {
	p := &h.parts
	p.Retiring, p.Retire = context.WithCancel(context.Background())
	h.onStop(p.Retire)
	hubsChanged, regionsRemoved := make(chan struct{}, 1), make(chan struct{}, 1)
	h.store.Observe(func(change registry.Change) {
		if change.HubsChanged() {
			nudge(hubsChanged)
		}
		if change.RegionsRemoved() {
			epochs := map[string]uint64{}
			for removal := range change.After.RemovedRegions() {
				epochs[removal.Region] = removal.Epoch
			}
			p.Gossip.SetRemoved(epochs)
			p.Federation.SetRemoved(epochs)
			nudge(regionsRemoved)
		}
	})
	h.duties = append(h.duties, h.retireWhenAsked, func(ctx context.Context) {
		for {
			select {
			case <-hubsChanged:
				h.api.TellHubs(ctx)
			case <-regionsRemoved:
				p.Mesh.Review()
				h.api.ExpelRemoved()
			case <-ctx.Done():
				return
			}
		}
	})
}

func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// Retiring reports whether an admin has asked the hub to leave its region. When
// it has left, [Hub.Failed] yields [cluster.ErrRemoved].
func (h *Hub) Retiring() bool { return h.parts.Retiring.Err() != nil }

func (h *Hub) retireWhenAsked(ctx context.Context) {
	p := &h.parts
	select {
	case <-p.Retiring.Done():
	case <-ctx.Done():
		return
	}
	p.Logger.Info("an admin is removing this hub; finishing the running calls", "drain_timeout", h.config.DrainTimeout)
	if err := h.drain(ctx); err != nil {
		p.Logger.Warn("leaving before the calls have finished", "error", err)
	}
	for {
		// Once out of the cluster it could write nothing, so the registry comes first.
		err := p.Catalog.Apply(ctx, registry.Command{Dismiss: &registry.Dismiss{Node: p.Node}})
		if err == nil {
			err = p.Cluster.Remove(ctx, p.Node)
		}
		if err == nil || !sleep.For(ctx, warmUp) {
			return
		}
		p.Logger.Warn("cannot leave the region yet; trying again", "error", err)
	}
}

// identifyPeer names the hub at the other end of a link, unless its region has been removed.
func (h *Hub) identifyPeer(state tls.ConnectionState) (peer.Hub, error) {
	keys := h.parts.Keys
	hub, err := keys.PeerOf(state)
	if err != nil {
		return peer.Hub{}, err
	}
	if refusal := h.store.View().RefuseRemoved(hub.Region, keys.PeerKeyed(state)); refusal != nil {
		return peer.Hub{}, refusal
	}
	return peer.Hub{Region: hub.Region, Node: hub.Name}, nil
}

// summaryKeys believes no summary of a removed region, whatever its epoch.
type summaryKeys struct {
	*identity.Keyring
	view func() *registry.View
}

// Verify returns the region that signed body.
func (k summaryKeys) Verify(body, signature []byte) (string, error) {
	region, err := k.Keyring.Verify(body, signature)
	if err != nil {
		return "", err
	}
	if refusal := k.view().RefuseRemoved(region, identity.SignerKeyed(signature)); refusal != nil {
		return "", refusal
	}
	return region, nil
}
