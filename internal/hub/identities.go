package hub

import (
	"context"
	"sync"

	"github.com/agent-reach/reach/internal/revocation"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

func (h *Hub) startIdentities() error {
	p := &h.parts
	p.Revocations = revocation.New(revocation.Config{
		Region: p.Region, View: p.View, Logger: p.Logger,
		Apply:  func(ctx context.Context, command registry.Command) error { return p.Catalog.Apply(ctx, command) },
		Notice: func(ctx context.Context, caller *wire.Caller) *wire.Error { return p.Backups.Notice(ctx, caller) },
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

// hearRevocations asks the other regions whom they revoked while this one was down,
// and after a recovery whom this one did.
func (h *Hub) hearRevocations(ctx context.Context) {
	p := &h.parts
	ctx, cancel := context.WithTimeout(ctx, warmUp)
	defer cancel()
	var asking sync.WaitGroup
	asking.Go(func() { p.Backups.CatchUp(ctx) })
	for _, region := range p.Federation.Names() {
		if p.Revocations.Lags(p.Federation.Summary(region)) {
			asking.Go(func() { p.Revocations.CatchUp(ctx, p.Federation, region) })
		}
	}
	asking.Wait()
}
