package revocation

import (
	"context"
	"sync"
	"time"

	"github.com/agent-reach/reach/federation"
	"github.com/agent-reach/reach/federation/gossip"
	"github.com/agent-reach/reach/registry"
)

// MethodPull asks a hub for a [Page] of its own region's revocations.
const MethodPull = "reach.peer.revocations"

const (
	comparePause = 250 * time.Millisecond
	askTimeout   = 2 * time.Second
)

// Query asks for the revocations from a name on.
type Query struct {
	From string `json:"from,omitempty"`
}

// Page is a part of the revocations whose digest is Digest.
type Page struct {
	Digest      string                `json:"digest"`
	Revocations []registry.Revocation `json:"revocations"`
	Next        string                `json:"next,omitempty"`
}

// Page answers [MethodPull].
func (k *Keeper) Page(query Query) Page { return PageOf(k.config.View().Revocations(""), query) }

// PageOf returns the part of one region's revocations that query asks for.
func PageOf(all registry.Revocations, query Query) Page {
	page := Page{Digest: all.Digest()}
	for revocation := range all.From(query.From) {
		if len(page.Revocations) == pageSize {
			page.Next = revocation.Name
			break
		}
		page.Revocations = append(page.Revocations, revocation)
	}
	return page
}

// Lags reports whether a region's summary, which may be nil, tells of revocations that are not stored here.
func (k *Keeper) Lags(summary *gossip.Summary) bool {
	return summary != nil && summary.Revocations != "" && summary.Revocations != k.config.View().Revocations(summary.Region).Digest()
}

// CatchUp fetches and stores what one region has revoked, as far as it answers.
func (k *Keeper) CatchUp(ctx context.Context, regions *federation.Federation, region string) {
	k.pull(ctx, regions, region)
	k.store(ctx)
}

// pull returns the digest of the revocations that it has heard in full, if any.
func (k *Keeper) pull(ctx context.Context, regions *federation.Federation, region string) (digest string) {
	for query := (Query{}); ; {
		asking, cancel := context.WithTimeout(ctx, askTimeout)
		page, err := federation.Ask[Page](asking, regions, region, MethodPull, query)
		cancel()
		if err != nil {
			return ""
		}
		k.remember(region, page.Revocations)
		if query.From != "" && page.Digest != digest {
			return "" // The pages are of different moments, and may have left something out.
		}
		if digest = page.Digest; page.Next <= query.From {
			return digest
		}
		query.From = page.Next
	}
}

// Run keeps up with the other regions until ctx ends.
func (k *Keeper) Run(ctx context.Context, regions *federation.Federation) {
	// heard spares a hub that knows more than a restored region from asking it for ever.
	var heard sync.Map
	ticker := time.NewTicker(comparePause)
	defer ticker.Stop()
	for {
		var pulls sync.WaitGroup
		for _, region := range regions.Names() {
			summary := regions.Summary(region)
			if !k.Lags(summary) {
				continue
			}
			if last, _ := heard.Load(region); last != summary.Revocations && regions.Reachable(region) {
				pulls.Go(func() { heard.Store(region, k.pull(ctx, regions, region)) })
			}
		}
		pulls.Wait()
		k.store(ctx)
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}
