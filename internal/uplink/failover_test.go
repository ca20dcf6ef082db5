package uplink_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-reach/reach/internal/uplink/uplinktest"
	"github.com/agent-reach/reach/transport/wire"
)

func TestKilledHubIsReplacedByALearnedOnePastAFrozenOne(t *testing.T) {
	t.Parallel()
	r := uplinktest.New(t, 3)
	link := start(t, r.Credentials("a"))
	provide(t, link, "echo", echo)
	_, running := holdCall(t, link, link)

	r.Hubs[1].Freeze()
	r.Hubs[0].Kill()
	wantError(t, <-running, wire.AllAgentsFailed, wire.Unknown)
	uplinktest.Eventually(t, "the service has moved", func() bool { return r.Holder("echo") == "us-3" })
	check(t, call(t.Context(), link, "echo"))
	if n := r.Count(wire.MethodInvoke); n != 2 {
		t.Errorf("the hubs saw %d calls, want 2: one that may have run is not sent again", n)
	}
}

func TestSilentHubIsLeftButKeepsItsRunningCalls(t *testing.T) {
	t.Parallel()
	r := uplinktest.New(t, 2)
	link := start(t, r.Credentials("a"))
	provide(t, link, "echo", echo)
	release, running := holdCall(t, link, link)

	r.Hubs[0].Freeze()
	uplinktest.Eventually(t, "the service has moved", func() bool { return r.Holder("echo") == "us-2" })
	check(t, call(t.Context(), link, "echo"))
	r.Hubs[0].Thaw()
	release()
	check(t, <-running)
}

func TestRollingDrainFailsNoCall(t *testing.T) {
	t.Parallel()
	r := uplinktest.New(t, 2)
	provider, caller := start(t, r.Credentials("p")), start(t, r.Credentials("c"))
	var served, answered atomic.Int64
	provide(t, provider, "echo", func(ctx context.Context, c *wire.Call) (wire.Reply, error) {
		served.Add(1)
		return echo(ctx, c)
	})
	var stop atomic.Bool
	var traffic sync.WaitGroup
	for range 8 {
		traffic.Go(func() {
			for !stop.Load() {
				if err := call(t.Context(), caller, "echo"); err != nil {
					t.Error(err)
				}
				answered.Add(1)
			}
		})
	}
	for i := range 6 {
		before := answered.Load()
		uplinktest.Eventually(t, "calls flow", func() bool { return answered.Load() > before+50 })
		hub := r.Hubs[i%2]
		check(t, hub.Drain(t.Context()))
		hub.Start()
	}
	stop.Store(true)
	traffic.Wait()
	if served.Load() != answered.Load() {
		t.Errorf("%d calls ran %d times", answered.Load(), served.Load())
	}
}

func TestDrainingHubIsKeptUntilItsSuccessorHoldsTheService(t *testing.T) {
	t.Parallel()
	r := uplinktest.New(t, 2)
	link := startWith(t, r.Credentials("a"), 200*time.Millisecond)
	provide(t, link, "echo", echo)
	r.Fail(wire.MethodRegister, wire.Refuse(wire.NoQuorum, "electing"), wire.Refuse(wire.NoQuorum, "electing"))
	check(t, r.Hubs[0].Drain(t.Context()))
	if holder := r.Holder("echo"); holder != "us-2" {
		t.Errorf("the old hub was left while the service was on %q", holder)
	}
}

func TestWaitingCallerCutsTheBackoffShort(t *testing.T) {
	t.Parallel()
	r := uplinktest.New(t, 2)
	r.Hubs[0].Kill()
	r.Hubs[1].Kill()
	link := start(t, r.Credentials("a"), r.Hubs...)
	wantError(t, link.Ready(t.Context()), wire.NoAvailableAgent, wire.No, r.Hubs[0].Address, r.Hubs[1].Address)
	_, err := link.Handle(t.Context(), &wire.Call{Payload: []byte("{}"), Timeout: 50 * time.Millisecond})
	wantError(t, err, wire.NoAvailableAgent, wire.No, r.Hubs[0].Address, r.Hubs[1].Address)

	r.Hubs[1].Start()
	provide(t, link, "echo", echo)
	check(t, call(t.Context(), link, "echo"))
}

func TestProviderReturnsUnaskedAndRetriesItsRegistration(t *testing.T) {
	t.Parallel()
	r := uplinktest.New(t, 1)
	link := startWith(t, r.Credentials("a"), 20*time.Millisecond)
	provide(t, link, "echo", echo)
	r.Fail(wire.MethodRegister, wire.Refuse(wire.PermissionDenied, "not granted"))
	r.Hubs[0].Kill()
	uplinktest.Eventually(t, "the service is gone", func() bool { return r.Holder("echo") == "" })
	r.Hubs[0].Start()
	uplinktest.Eventually(t, "the service is back", func() bool { return r.Holder("echo") != "" })
}

func TestOnlyDeclinedCallsAreSentAgain(t *testing.T) {
	t.Parallel()
	r := uplinktest.New(t, 1)
	link := start(t, r.Credentials("a"))
	provide(t, link, "echo", echo)
	r.Fail(wire.MethodInvoke, wire.Decline("full"), wire.Decline("full"))
	check(t, call(t.Context(), link, "echo"))
	r.Fail(wire.MethodInvoke, wire.Refuse(wire.Overloaded, "full"))
	wantError(t, call(t.Context(), link, "echo"), wire.Overloaded, wire.No)
}

func TestTimeoutBoundsTheWaitForAHubButNotTheCall(t *testing.T) {
	t.Parallel()
	r := uplinktest.New(t, 1)
	link := start(t, r.Credentials("a"))
	const timeout = time.Second
	provide(t, link, "long", func(ctx context.Context, c *wire.Call) (wire.Reply, error) {
		for range 15 {
			time.Sleep(timeout / 10)
			c.Progress.Report([]byte("1"))
		}
		return echo(ctx, c)
	})
	r.Fail(wire.MethodInvoke, wire.Decline("full"))
	_, err := link.Handle(t.Context(), &wire.Call{Service: "long", Payload: []byte("{}"), Timeout: timeout})
	check(t, err)
}
