package uplink_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/agent-reach/reach/internal/uplink/uplinktest"
	"github.com/agent-reach/reach/transport/wire"
)

func TestProvideReportsRefusalsAndWithdrawIsLasting(t *testing.T) {
	t.Parallel()
	r := uplinktest.New(t, 2)
	link := startWith(t, r.Credentials("a"), 20*time.Millisecond)
	definition := wire.Definition{Service: "echo"}
	r.Fail(wire.MethodRegister, wire.Refuse(wire.NoQuorum, "electing"), wire.Refuse(wire.PermissionDenied, "not granted"))
	_, err := link.Provide(t.Context(), definition, wire.HandlerFunc(echo))
	wantError(t, err, wire.PermissionDenied, wire.No)

	p := provide(t, link, "echo", echo)
	_, err = link.Provide(t.Context(), definition, wire.HandlerFunc(echo))
	wantError(t, err, wire.Conflict, wire.No)
	provide(t, link, "other", echo)
	check(t, p.Withdraw(t.Context()))
	if r.Holder("echo") != "" {
		t.Error("the hub still holds the instance")
	}
	check(t, r.Hubs[0].Drain(t.Context()))
	wantError(t, call(t.Context(), link, "echo"), wire.ServiceNotFound, wire.No)
	check(t, call(t.Context(), link, "other"))
}

func TestOversizedMessagesAreTooLarge(t *testing.T) {
	t.Parallel()
	r := uplinktest.New(t, 1)
	link := start(t, r.Credentials("a"))
	text := func(size int) []byte { return []byte(`"` + strings.Repeat("x", size) + `"`) }
	provide(t, link, "big", func(context.Context, *wire.Call) (wire.Reply, error) {
		return wire.Reply{Response: text(uplinktest.MessageBytes)}, nil
	})
	_, err := link.Handle(t.Context(), &wire.Call{Service: "big", Payload: text(uplinktest.MessageBytes - 30)})
	wantError(t, err, wire.TooLarge, wire.No, "limits.message_bytes")
	wantError(t, link.Request(t.Context(), wire.MethodList, string(text(uplinktest.MessageBytes)), nil), wire.TooLarge, wire.No)
	if n := r.Count(wire.MethodInvoke); n != 0 {
		t.Errorf("the hub saw %d calls", n)
	}
	_, err = link.Handle(t.Context(), &wire.Call{Service: "big", Payload: text(uplinktest.MessageBytes - 200)})
	wantError(t, err, wire.TooLarge, wire.Yes, "limits.message_bytes")
}

func TestShutdownFinishesRunningCallsAndTheirNestedOnes(t *testing.T) {
	t.Parallel()
	r := uplinktest.New(t, 1)
	leaving, other := start(t, r.Credentials("a")), start(t, r.Credentials("b"))
	provide(t, other, "echo", echo)
	release, running := holdCall(t, leaving, other)

	stopped := make(chan error)
	go func() { stopped <- leaving.Shutdown(t.Context()) }()
	uplinktest.Eventually(t, "no new call is sent", func() bool { return r.Holder("slow") == "" })
	check(t, call(t.Context(), leaving, "echo"))
	release()
	check(t, <-running)
	check(t, <-stopped)
	wantError(t, call(t.Context(), leaving, "echo"), wire.Cancelled, wire.No, "closed")
}

func TestShutdownCancelsWhatOutlastsIt(t *testing.T) {
	t.Parallel()
	r := uplinktest.New(t, 1)
	leaving := start(t, r.Credentials("a"))
	_, running := holdCall(t, leaving, start(t, r.Credentials("b")))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := leaving.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the deadline", err)
	}
	wantError(t, <-running, wire.AllAgentsFailed, wire.Unknown)
}
