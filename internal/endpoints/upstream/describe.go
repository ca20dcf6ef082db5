package upstream

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	// describeTimeout leaves time for a command that first installs itself.
	describeTimeout = time.Minute
	pollInterval    = time.Minute
	// quickestRefresh is the least pause between two refreshes, and the first after a failure.
	quickestRefresh = 250 * time.Millisecond
)

// Describer is a [Client] whose endpoint says itself what it offers.
type Describer interface {
	// Describe returns the endpoint's Description and Capabilities, and its A2ACard
	// if it has one. Discovery.Notes may say what it had to leave out.
	Describe(ctx context.Context) (wire.Definition, error)
}

// Notifier is a [Describer] whose endpoint can say when it has changed.
type Notifier interface {
	// Listen calls changed whenever the endpoint may describe itself differently, until ctx ends.
	Listen(ctx context.Context, changed func())
}

// Describe asks an endpoint what it offers.
func Describe(ctx context.Context, client Client) (wire.Definition, error) {
	describer, ok := client.(Describer)
	if !ok {
		return wire.Definition{}, wire.Refuse(wire.InvalidPayload, "this transport cannot say what it offers; list the capabilities")
	}
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	return describer.Describe(ctx)
}

// Follow calls refresh now, whenever the endpoint says that it has changed, and
// about once a minute, until ctx ends. After a failure it tries again sooner.
func Follow(ctx context.Context, client Client, refresh func(context.Context) error) {
	changed := make(chan struct{}, 1)
	var listening sync.WaitGroup
	defer listening.Wait()
	if notifier, ok := client.(Notifier); ok {
		listening.Go(func() {
			notifier.Listen(ctx, func() {
				select {
				case changed <- struct{}{}:
				default:
				}
			})
		})
	}
	for backoff := quickestRefresh; ctx.Err() == nil; {
		pause := pollInterval
		if refresh(ctx) == nil {
			backoff = quickestRefresh
		} else {
			pause, backoff = backoff, min(2*backoff, pollInterval)
		}
		sleep.For(ctx, quickestRefresh)
		sleep.Unless(ctx, pause-rand.N(pause/4), changed)
	}
}
