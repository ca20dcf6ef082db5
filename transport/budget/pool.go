package budget

import "sync/atomic"

const (
	// reservePart of a pool is kept for identities that hold little.
	reservePart = 8
	// modesty is how many times its own holding an identity must leave of the
	// reserve, so that a run of greedy ones shrinks it only slowly.
	modesty = 4
)

// limit is one cap, on each identity or on all together.
type limit struct {
	key      string
	max      int64
	refusals atomic.Int64
}

// pool is one thing that identities share.
type pool struct {
	identity, hub limit
	used          atomic.Int64
}

func (p *pool) init(name string, identity, hub int) {
	p.identity.key, p.identity.max = "identity_"+name, int64(identity)
	p.hub.key, p.hub.max = "hub_"+name, int64(hub)
}

// take adds n to what an identity holds, or returns the limit in the way. An
// admin answers only to its own limit, so that a full hub can still be mended.
func (p *pool) take(holding *atomic.Int64, n int64, admin bool) *limit {
	held := holding.Add(n)
	if held > p.identity.max {
		holding.Add(-n)
		return &p.identity
	}
	if free := p.hub.max - p.used.Add(n); free < p.hub.max/reservePart && free < modesty*held && !admin {
		p.release(holding, n)
		return &p.hub
	}
	return nil
}

func (p *pool) release(holding *atomic.Int64, n int64) {
	holding.Add(-n)
	p.used.Add(-n)
}

func (p *pool) usage(usage []Usage, largest int64) []Usage {
	return append(usage,
		Usage{p.identity.key, largest, p.identity.max, p.identity.refusals.Load()},
		Usage{p.hub.key, p.used.Load(), p.hub.max, p.hub.refusals.Load()})
}
