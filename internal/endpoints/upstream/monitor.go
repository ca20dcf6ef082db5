package upstream

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// An offline endpoint is checked at the quickest pace at first, and slower the longer it stays away.
const (
	quickestRecheck = 500 * time.Millisecond
	slowestRecheck  = 5 * time.Second
	recheckSlowdown = 20
)

// Monitor checks one endpoint at intervals. The endpoint starts online, goes
// offline after three failures in a row, and comes back with one success.
type Monitor struct {
	failures atomic.Int32
	hurry    chan struct{}
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// Watch starts a monitor. It tells changed the cause when the endpoint goes offline, and nil when it is back.
func Watch(heartbeat *wire.Heartbeat, check func(context.Context) error, changed func(cause error)) *Monitor {
	ctx, stop := context.WithCancel(context.Background())
	m := &Monitor{hurry: make(chan struct{}, 1), stop: stop}
	m.running.Go(func() { m.run(ctx, time.Duration(heartbeat.Filled().Interval), check, changed) })
	return m
}

func (m *Monitor) run(ctx context.Context, interval time.Duration, check func(context.Context) error, changed func(error)) {
	// Endpoints that are opened together, as at a start, are not checked together.
	timer := time.NewTimer(rand.N(interval))
	defer timer.Stop()
	var lastOnline time.Time
	for {
		select {
		case <-timer.C:
		case <-m.hurry:
		case <-ctx.Done():
			return
		}
		started, wasOnline := time.Now(), m.Online()
		err := check(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			m.failures.Store(0)
		case wasOnline:
			m.failures.Add(1)
			lastOnline = time.Now()
		}
		pause := interval
		if !m.Online() {
			pause = min(max(time.Since(lastOnline)/recheckSlowdown, quickestRecheck), slowestRecheck, interval)
			pause -= rand.N(pause / 4)
		}
		if m.Online() != wasOnline {
			changed(err)
		}
		timer.Reset(pause - time.Since(started))
	}
}

// Online reports whether the endpoint should be sent calls. It never blocks.
func (m *Monitor) Online() bool { return m.failures.Load() < wire.MissesToOffline }

// Recheck has an offline endpoint checked now.
func (m *Monitor) Recheck() {
	if !m.Online() {
		select {
		case m.hurry <- struct{}{}:
		default:
		}
	}
}

// Close stops the checks.
func (m *Monitor) Close() {
	m.stop()
	m.running.Wait()
}
