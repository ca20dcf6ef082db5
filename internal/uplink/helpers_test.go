package uplink_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/uplink"
	"github.com/agent-reach/reach/internal/uplink/uplinktest"
	"github.com/agent-reach/reach/transport/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start makes a link whose backoff is too long for a test to sit out.
func start(t *testing.T, dir string, hubs ...*uplinktest.Hub) *uplink.Link {
	t.Helper()
	return startWith(t, dir, time.Hour, hubs...)
}

func startWith(t *testing.T, dir string, backoff time.Duration, hubs ...*uplinktest.Hub) *uplink.Link {
	t.Helper()
	credentials, err := creds.Load(dir)
	check(t, err)
	config := uplink.Config{Credentials: credentials, ReconnectInterval: backoff, Logger: slog.New(slog.DiscardHandler)}
	for _, hub := range hubs {
		config.Hubs = append(config.Hubs, hub.Address)
	}
	link, err := uplink.New(config)
	check(t, err)
	t.Cleanup(link.Close)
	return link
}

func echo(_ context.Context, call *wire.Call) (wire.Reply, error) {
	return wire.Reply{Response: call.Payload}, nil
}

func provide(t *testing.T, link *uplink.Link, service string, handler wire.HandlerFunc) *uplink.Provision {
	t.Helper()
	p, err := link.Provide(t.Context(), wire.Definition{Service: service}, handler)
	check(t, err)
	return p
}

func call(ctx context.Context, link *uplink.Link, service string) error {
	_, err := link.Handle(ctx, &wire.Call{Service: service, Operation: "op", Payload: []byte("{}")})
	return err
}

// holdCall returns once a call from caller is running in provider.
func holdCall(t *testing.T, provider, caller *uplink.Link) (release func(), outcome <-chan error) {
	t.Helper()
	entered, released := make(chan struct{}), make(chan struct{})
	provide(t, provider, "slow", func(ctx context.Context, c *wire.Call) (wire.Reply, error) {
		close(entered)
		select {
		case <-released:
		case <-ctx.Done():
		}
		return echo(ctx, c)
	})
	done := make(chan error, 1)
	go func() { done <- call(t.Context(), caller, "slow") }()
	<-entered
	return func() { close(released) }, done
}

func wantError(t *testing.T, err error, reason wire.Reason, executed wire.Executed, mentions ...string) {
	t.Helper()
	failure, ok := errors.AsType[*wire.Error](err)
	if !ok || failure.Reason != reason || failure.Executed != executed || failure.Declined {
		t.Fatalf("got %#v, want %s with executed %s", err, reason, executed)
	}
	for _, text := range mentions {
		if !strings.Contains(failure.Message, text) {
			t.Errorf("%q does not mention %q", failure.Message, text)
		}
	}
}
