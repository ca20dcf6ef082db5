// Package quota counts calls against quotas and rate limits, for each caller
// and rule, across the hubs of a region and without consensus.
//
// Each hub owns an equal share of every count, and books what it spends in a
// sliding window. A hub that is short borrows from its siblings, which book
// the loan as spent. No hub books more than its share, so the region stays
// within the count whatever messages are lost. A hub that stops leaves its
// share with an heir, and spends nothing until it has it back.
package quota

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/transport/wire"
)

// Config describes one hub's ledger.
type Config struct {
	Node     string
	Siblings Siblings
	Store    Store
	// Estate is where the ledger of a stopped sibling is kept.
	Estate func(node string) Store
	Logger *slog.Logger
}

// Ledger is one hub's part of the region's counts. It is safe for concurrent use.
type Ledger struct {
	config  Config
	started time.Time
	region  atomic.Pointer[region]

	// behind signals that the store lacks a change, and urgent that saving it should not wait.
	behind, urgent chan struct{}

	// mu is never held while a counter is being locked.
	mu       sync.RWMutex
	counters map[counterID]*counter

	// bequest is the file as it was found. Its token names a share that is held for another hub, or by one.
	bequest saved
	estates estates
	// reclaiming ends when calls should no longer wait for this hub's share to come back.
	reclaiming context.Context
	reclaimed  context.CancelFunc
	resuming   sync.Mutex

	life    context.Context
	end     context.CancelFunc // called under mu, so that no worker starts after it
	workers sync.WaitGroup
}

// Open returns a ledger that holds what the store remembers. It counts alone until [Ledger.SetHubs].
func Open(config Config) (*Ledger, error) {
	l := &Ledger{
		config: config, started: time.Now(), counters: map[counterID]*counter{},
		behind: make(chan struct{}, 1), urgent: make(chan struct{}, 1), estates: estates{byNode: map[string]*Ledger{}},
	}
	if err := l.load(); err != nil {
		return nil, err
	}
	l.life, l.end = context.WithCancel(context.Background())
	l.reclaiming, l.reclaimed = context.WithCancel(l.life)
	l.workers.Go(l.keepSaved)
	l.workers.Go(l.keepSwept)
	return l, nil
}

// Close stops lending and borrowing, saves what was spent, and leaves the hub's share with its heir.
func (l *Ledger) Close() error {
	l.resuming.Lock()
	defer l.resuming.Unlock()
	if l.life.Err() != nil {
		return nil
	}
	l.estates.mu.Lock()
	l.mu.Lock()
	l.end()
	l.mu.Unlock()
	l.estates.mu.Unlock()
	l.workers.Wait()
	if hubs := l.region.Load(); len(hubs.nodes) > 1 && !hubs.away {
		return l.bequeath(l.state())
	}
	return l.save()
}

func (l *Ledger) stopping() *wire.Error { return wire.Unreachable("hub %s is stopping", l.config.Node) }

// Take spends one call of every allowance, or refuses and spends none.
func (l *Ledger) Take(ctx context.Context, caller *wire.Caller, allowances []wire.Allowance) *wire.Error {
	if l.awaitShare(ctx); len(allowances) == 1 {
		return l.take(ctx, caller, &allowances[0])
	}
	// Short periods go first, so that a burst over a rate limit does not tie up a quota.
	ordered := append(make([]wire.Allowance, 0, 8), allowances...)
	slices.SortStableFunc(ordered, func(a, b wire.Allowance) int { return cmp.Compare(a.Per, b.Per) })
	// Nothing is borrowed for a call that a later allowance is known to refuse.
	for i := len(ordered) - 1; i > 0; i-- {
		if wait := l.knownWait(caller, &ordered[i]); wait > 0 {
			return exceeded(caller, &ordered[i], wait)
		}
	}
	for i := range ordered {
		if refusal := l.take(ctx, caller, &ordered[i]); refusal != nil {
			l.Refund(caller, ordered[:i])
			return refusal
		}
	}
	return nil
}

func (l *Ledger) take(ctx context.Context, caller *wire.Caller, a *wire.Allowance) *wire.Error {
	c := l.lock(idOf(caller, a), true)
	if c == nil {
		return tooManyCounters()
	}
	now := l.now()
	c.follow(a.Count, l.region.Load(), now)
	c.demand.note(now, c.id.loanLife())
	if !c.unsure && c.spend(now) {
		if c.wantsAhead(now) {
			c.wakeBorrower()
		}
		c.mu.Unlock()
		return nil
	}
	if c.dry(now) || !c.wakeBorrower() {
		wait := c.retryAfter(now)
		c.mu.Unlock()
		return exceeded(caller, a, wait)
	}
	w := &waiter{done: make(chan struct{})}
	c.waiters = append(c.waiters, w)
	c.mu.Unlock()

	select {
	case <-w.done:
	case <-ctx.Done():
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.served {
		return nil
	}
	if w.left = true; ctx.Err() != nil {
		return wire.Refuse(wire.Timeout, "the call ended while the region's hubs were counting it against rule %q", a.Rule)
	}
	return exceeded(caller, a, c.retryAfter(l.now()))
}

// knownWait is how long an allowance refuses, if that is known without asking. Otherwise it is zero.
func (l *Ledger) knownWait(caller *wire.Caller, a *wire.Allowance) time.Duration {
	c := l.lock(idOf(caller, a), false)
	if c == nil {
		return 0
	}
	defer c.mu.Unlock()
	now := l.now()
	c.follow(a.Count, l.region.Load(), now)
	if c.dry(now) && (c.unsure || c.free(c.share) <= 0) {
		return c.retryAfter(now)
	}
	return 0
}

// Refund undoes a Take for a call that surely was not delivered.
func (l *Ledger) Refund(caller *wire.Caller, allowances []wire.Allowance) {
	for i := range allowances {
		if c := l.lock(idOf(caller, &allowances[i]), false); c != nil {
			c.expire(l.now())
			c.refund()
			c.mu.Unlock()
		}
	}
}

// Left is how many calls an allowance admits now, on the hubs that answer. It spends nothing.
func (l *Ledger) Left(ctx context.Context, caller *wire.Caller, allowance wire.Allowance) int64 {
	ask, hubs := Ask{Counter: idOf(caller, &allowance), Count: allowance.Count}, l.region.Load()
	var left int64
	for _, answer := range l.survey(ctx, hubs, ask) {
		left += answer.Free
	}
	ask.Share = hubs.share(allowance.Count, hubs.self)
	own, _ := l.Answer(ask) // A closed ledger has nothing left.
	return max(0, min(left+own.Free, allowance.Count))
}

// now reads a clock that starts at the wall clock's time and never jumps.
func (l *Ledger) now() instant { return instant(l.started.UnixNano()).add(time.Since(l.started)) }

// pause waits for d or a signal, and reports whether the ledger is still open.
func (l *Ledger) pause(d time.Duration, signal <-chan struct{}) bool {
	if d > 0 {
		sleep.Unless(l.life, d, signal)
	}
	return l.life.Err() == nil
}

func notify(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
