package hub

import (
	"context"

	"github.com/agent-reach/reach/internal/revocation"
	"github.com/agent-reach/reach/registry"
)

func (h *Hub) startIdentities() error {
	p := &h.parts
	p.Revocations = revocation.New(revocation.Config{
		Region: p.Region, View: p.View, Logger: p.Logger,
		Apply: func(ctx context.Context, command registry.Command) error { return p.Catalog.Apply(ctx, command) },
	})
	grantsChanged := make(chan struct{}, 1)
	h.store.Observe(func(change registry.Change) {
		p.Revocations.Follow(change)
		if change.IdentitiesChanged() {
			select {
			case grantsChanged <- struct{}{}:
			default:
			}
		}
	})
	h.duties = append(h.duties, func(ctx context.Context) { p.Revocations.Run(ctx, p.Federation) }, func(ctx context.Context) {
		for {
			select {
			case <-grantsChanged:
				h.api.ReviewInstances()
			case <-ctx.Done():
				return
			}
		}
	})
	return nil
}
