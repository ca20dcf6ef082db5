package revocation

import (
	"context"
	"slices"
	"time"

	"github.com/agent-reach/reach/registry"
)

const (
	storeTimeout = time.Second
	// pageSize keeps a message, and an entry of the log, to a few hundred KiB.
	pageSize = 1000
)

// Hear takes another region's word on its own identities. The revocations are
// in force on this hub at once. It reports whether the region has stored them too.
func (k *Keeper) Hear(ctx context.Context, region string, revocations []registry.Revocation) (stored bool) {
	k.remember(region, revocations)
	return k.store(ctx)
}

func (k *Keeper) remember(region string, revocations []registry.Revocation) {
	k.mu.Lock()
	defer k.mu.Unlock()
	stored, news := k.config.View().Revocations(region), false
	for _, r := range revocations {
		if who := (holder{region, r.Name}); r.Generation > max(stored.Generation(r.Name), k.unstored[who]) {
			k.unstored[who], news = r.Generation, true
		}
	}
	if news {
		k.expel()
	}
}

// store writes to the registry all that is only in memory, and reports whether it could.
func (k *Keeper) store(ctx context.Context) bool {
	for region, revocations := range k.backlog() {
		for page := range slices.Chunk(revocations, pageSize) {
			ctx, cancel := context.WithTimeout(ctx, storeTimeout)
			err := k.config.Apply(ctx, registry.Command{Heed: &registry.Heed{Region: region, Revocations: page}})
			cancel()
			if err != nil {
				k.config.Logger.Debug("another region's revocations are enforced but not stored yet", "region", region, "error", err)
				return false
			}
		}
	}
	return true
}

func (k *Keeper) backlog() map[string][]registry.Revocation {
	k.mu.RLock()
	defer k.mu.RUnlock()
	byRegion := map[string][]registry.Revocation{}
	for who, generation := range k.unstored {
		byRegion[who.region] = append(byRegion[who.region], registry.Revocation{Name: who.name, Generation: generation})
	}
	return byRegion
}
