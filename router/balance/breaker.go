package balance

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	defaultFailures = 3
	defaultWindow   = 30 * time.Second
	probeInterval   = time.Second
)

// Outcome is what an attempt says about an instance's health.
type Outcome int

// An inconclusive attempt, such as a cancelled or throttled one, says nothing.
const (
	Healthy Outcome = iota
	Inconclusive
	Faulty
)

// breaker keeps calls off an instance that fails again and again.
type breaker struct {
	// failures in a row. While it is zero, nothing takes the lock.
	failures atomic.Int32

	mu        sync.Mutex
	openUntil time.Time
	nextProbe time.Time
}

func (b *breaker) record(outcome Outcome, settings *wire.Breaker) {
	if outcome == Inconclusive || outcome == Healthy && b.failures.Load() == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if outcome == Healthy {
		b.failures.Store(0)
		b.openUntil = time.Time{}
		return
	}
	settings = cmp.Or(settings, &wire.Breaker{})
	if int(b.failures.Add(1)) >= cmp.Or(settings.Failures, defaultFailures) {
		now := time.Now()
		if !now.Before(b.openUntil) {
			b.nextProbe = now.Add(probeInterval)
		}
		b.openUntil = now.Add(settings.Window.Or(defaultWindow))
	}
}

func (b *breaker) isOpen() bool {
	open, _ := b.check(false)
	return open
}

// check reports whether the breaker is open, and whether a call may pass all
// the same as a probe. With claim, that probe is used up.
func (b *breaker) check(claim bool) (open, passes bool) {
	if b.failures.Load() == 0 {
		return false, true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	if !now.Before(b.openUntil) {
		return false, true
	}
	passes = !now.Before(b.nextProbe)
	if passes && claim {
		b.nextProbe = now.Add(probeInterval)
	}
	return true, passes
}
