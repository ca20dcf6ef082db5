// Package budget shares a server's memory and connections among identities,
// so that a greedy one runs out before it can harm another.
//
// Each identity has an [Account], which is found once for each connection.
// From then on, taking and releasing bytes costs two atomic additions each.
package budget

import (
	"maps"
	"sync"

	"github.com/agent-reach/reach/transport/wire"
	"golang.org/x/time/rate"
)

const (
	// spareArrivalBytes is how far a batch of long polling may exceed one message.
	spareArrivalBytes = 1 << 20
	// firstSweep is how many accounts there may be before unused ones are dropped.
	firstSweep = 1024
)

// Identity names the holder of an account.
type Identity struct{ Name, Region string }

// Budget is the room of one server.
type Budget struct {
	// Messages that are still arriving have room of their own: any of them may
	// be the reply that frees the bytes of a call.
	bytes, arriving, connections pool
	lobby                        lobby

	mu       sync.RWMutex
	accounts map[Identity]*Account
	sweepAt  int
}

// New returns a budget with these limits, or their defaults.
func New(limits wire.Limits) *Budget {
	limits = limits.WithDefaults()
	b := &Budget{accounts: map[Identity]*Account{}, sweepAt: firstSweep}
	b.bytes.init("bytes", limits.IdentityBytes, limits.HubBytes)
	b.connections.init("connections", limits.IdentityConnections, limits.HubConnections)
	arrivals := max(limits.IdentityBytes/6, limits.MessageBytes+spareArrivalBytes)
	b.arriving.init("arriving_bytes", arrivals, max(limits.HubBytes/2, 8*arrivals))
	b.lobby.limit = limits.UnauthenticatedConnections
	return b
}

// Account returns an identity's account.
func (b *Budget) Account(identity Identity) *Account {
	b.mu.RLock()
	a := b.accounts[identity]
	b.mu.RUnlock()
	if a != nil {
		return a
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if a = b.accounts[identity]; a != nil {
		return a
	}
	if len(b.accounts) >= b.sweepAt {
		maps.DeleteFunc(b.accounts, func(_ Identity, a *Account) bool { return a.bytes.Load() == 0 && a.connections.Load() == 0 })
		b.sweepAt = max(firstSweep, 2*len(b.accounts))
	}
	a = &Account{
		budget: b, identity: identity, arrival: make(chan struct{}, 1), yielding: make(chan struct{}, 1),
		refusals: rate.NewLimiter(refusalsPerSecond, refusalBurst),
	}
	b.accounts[identity] = a
	return a
}

// Usage is the state of one limit. For a limit on each identity, Used is the most that any has.
type Usage struct {
	// Key is the limit's name under limits in the configuration.
	Key                 string
	Used, Max, Refusals int64
}

// Usage reports on every limit.
func (b *Budget) Usage() []Usage {
	var bytes, arriving, connections int64
	b.mu.RLock()
	for _, a := range b.accounts {
		bytes, arriving, connections = max(bytes, a.bytes.Load()), max(arriving, a.arriving.Load()), max(connections, a.connections.Load())
	}
	b.mu.RUnlock()
	usage := b.bytes.usage([]Usage{b.lobby.usage()}, bytes)
	return b.connections.usage(b.arriving.usage(usage, arriving), connections)
}
