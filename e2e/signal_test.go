package e2e

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// draining is a hub that got SIGTERM while a call was running on it.
type draining struct {
	hub *testbed.Hub
	// Closing release lets the call finish.
	release      chan struct{}
	called, exit chan error
}

func startDraining(t *testing.T, settings string) draining {
	t.Parallel()
	f := private(t, testbed.Options{Binary: binary, Regions: []string{"us"}, Settings: settings})
	d, started := draining{f.Hub("us-1"), make(chan struct{}), make(chan error, 1), make(chan error, 1)}, make(chan struct{})
	provide(t, f, d.hub, open("slow"), reach.Func("wait", func(ctx context.Context, _ any) (string, error) {
		close(started)
		select {
		case <-d.release:
		case <-ctx.Done():
		}
		return "done", ctx.Err()
	}))
	client := connect(t, f, issue(t, f, "us", "caller", wire.Grants{}), d.hub)
	go func() {
		_, err := client.Invoke(t.Context(), reach.Call{Service: "slow", Operation: "wait", Timeout: 2 * patience}, nil)
		d.called <- err
	}()
	select {
	case <-started:
	case err := <-d.called:
		t.Fatal(err)
	}
	go func() { d.exit <- d.hub.Stop(t.Context()) }()
	eventually(t, "the hub to turn unready", func() bool {
		_, err := d.hub.Get(t.Context(), "/readyz")
		return err != nil
	})
	return d
}

func (d draining) wantCutShort(t *testing.T) {
	t.Helper()
	if err := <-d.exit; err == nil || errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the hub ended with %v, want a failing exit status", err)
	}
	wantText(t, d.hub.Log(), "stopped before its calls had finished")
	if err := <-d.called; err == nil || wire.Classify(err).Executed != wire.Unknown {
		t.Errorf("the call ended with %v", err)
	}
}

func TestSIGTERMLetsARunningCallFinish(t *testing.T) {
	d := startDraining(t, "")
	close(d.release)
	check(t, errors.Join(<-d.called, <-d.exit))
}

func TestDrainTimeoutEndsTheWait(t *testing.T) {
	startDraining(t, "drain_timeout: 300ms").wantCutShort(t)
}

func TestSecondSignalStopsAHubAtOnce(t *testing.T) {
	d := startDraining(t, "")
	process, err := os.FindProcess(d.hub.PID())
	check(t, err)
	check(t, process.Signal(os.Interrupt))
	d.wantCutShort(t)
}
