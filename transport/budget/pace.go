package budget

import (
	"math/rand/v2"
	"runtime"
	"time"
)

const (
	// heavyBytes in flight, about 500 small calls, make an identity give way to others.
	heavyBytes = 4 << 20
	// yieldEvery is how many small messages it then starts for each round of the scheduler.
	yieldEvery = 8

	refusalsPerSecond = 5000
	refusalBurst      = 2 * refusalsPerSecond
	// refusalBytes of a message take about as long to read as one refusal takes to write.
	refusalBytes = 32 << 10
	maxPause     = time.Second
)

// Yield precedes the work on a message of this size. An identity with much in
// flight lets all that is ready run first, on one of its connections at a time.
// That costs an idle server little, and keeps a busy one's run queue short.
func (a *Account) Yield(bytes int) {
	if a == nil || a.bytes.Load() < heavyBytes || bytes <= SmallBytes && rand.IntN(yieldEvery) != 0 {
		return
	}
	a.yielding <- struct{}{}
	runtime.Gosched()
	<-a.yielding
}

// Pace follows the refusal of a message of this size. It returns at once unless
// the identity is refused so often that saying no would take the others' CPU.
func (a *Account) Pace(bytes int, stop <-chan struct{}) {
	if a == nil {
		return
	}
	now := time.Now()
	turn := a.refusals.ReserveN(now, 1+bytes/refusalBytes)
	pause := turn.DelayFrom(now)
	if pause > maxPause {
		turn.CancelAt(now) // Or the debt would outlast the flood.
	}
	if pause > 0 {
		select {
		case <-time.After(min(pause, maxPause)):
		case <-stop:
		}
	}
}
