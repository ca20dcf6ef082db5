package reach_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-reach/reach/internal/uplink/uplinktest"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve returns a client that provides operations as the service "s".
func serve(t testing.TB, operations ...reach.Operation) (*reach.Client, *uplinktest.Region) {
	t.Helper()
	r := uplinktest.New(t, 1)
	client, err := reach.Connect(t.Context(), reach.Options{Creds: r.Credentials("ann"), Hubs: []string{r.Hubs[0].Address}, Logger: slog.New(slog.DiscardHandler)})
	check(t, err)
	t.Cleanup(func() { check(t, client.Close()) })
	_, err = client.Provide(t.Context(), reach.Definition{Service: "s"}, operations...)
	check(t, err)
	return client, r
}

func same[T any](_ context.Context, in T) (T, error) { return in, nil }

func wantError(t *testing.T, err error, reason reach.Reason, executed reach.Executed, mention string) {
	t.Helper()
	failure, ok := errors.AsType[*reach.Error](err)
	if !ok || !errors.Is(err, reason) || failure.Executed != executed || !strings.Contains(err.Error(), mention) {
		t.Errorf("got %#v, want %s, executed %s, mentioning %q", err, reason, executed, mention)
	}
}

func TestRawJSONPassesByteForByte(t *testing.T) {
	client, _ := serve(t, reach.RawFunc("raw", same), reach.Func("std", same[json.RawMessage]))
	const text = `{ "n" : 9007199254740993, "f":1.10, "s":"\u4f60好<" }`
	for operation, payload := range map[string]any{"raw": reach.JSON(text), "std": json.RawMessage(text)} {
		var response json.RawMessage
		_, err := client.Invoke(t.Context(), reach.Call{Service: "s", Operation: operation, Payload: payload}, &response)
		if check(t, err); string(response) != text {
			t.Errorf("%s gave %s", operation, response)
		}
	}
}

func TestNumbersKeepEveryDigit(t *testing.T) {
	type numbers struct {
		Int    int64          `json:"int"`
		Number json.Number    `json:"number"`
		Any    map[string]any `json:"any"`
	}
	client, _ := serve(t, reach.Func("typed", same[numbers]))
	const text = `{"int":9007199254740993,"number":1.10,"any":{"deep":[123456789012345678901234567890,"7",null]}}`
	result, err := client.Invoke(t.Context(), reach.Call{Service: "s", Operation: "typed", Payload: reach.JSON(text)}, nil)
	if check(t, err); string(result.Response) != text {
		t.Errorf("got %s", result.Response)
	}
}

func TestBadCallsAreRefusedBeforeTheyLeave(t *testing.T) {
	client, r := serve(t, reach.RawFunc("raw", same))
	for _, payload := range []any{reach.JSON(`{"a":`), reach.JSON(`1,"service":"x"`), json.RawMessage(`{"a":1,"a":2}`), make(chan int)} {
		_, err := client.Invoke(t.Context(), reach.Call{Service: "s", Operation: "raw", Payload: payload}, nil)
		wantError(t, err, reach.InvalidPayload, reach.ExecutedNo, "payload")
	}
	_, err := client.Invoke(t.Context(), reach.Call{Service: "s", Operation: "raw"}, struct{}{})
	wantError(t, err, reach.InvalidPayload, reach.ExecutedNo, "pointer")
	if n := r.Count(wire.MethodInvoke); n != 0 {
		t.Errorf("the hub saw %d calls", n)
	}
	_, err = client.Invoke(t.Context(), reach.Call{Service: "s", Operation: "raw"}, new(int))
	wantError(t, err, reach.InvalidResponse, reach.ExecutedYes, "does not fit")
}

func TestHandlerFailuresAreAgentErrors(t *testing.T) {
	failing := func(name string, f func() (reach.JSON, error)) reach.Operation {
		return reach.RawFunc(name, func(context.Context, reach.JSON) (reach.JSON, error) { return f() })
	}
	client, _ := serve(t,
		failing("error", func() (reach.JSON, error) { return nil, errors.New("out of stock") }),
		failing("panic", func() (reach.JSON, error) { panic("oops") }),
		failing("declined", func() (reach.JSON, error) { return nil, wire.Decline("nested") }),
		failing("broken", func() (reach.JSON, error) { return reach.JSON("{"), nil }),
		reach.Func("typed", same[int], reach.WithSchema(reach.JSON("true"))),
	)
	for operation, mention := range map[string]string{
		"error": "out of stock", "panic": "panicked", "declined": "nested", "broken": "cannot be sent", "typed": "does not fit",
	} {
		_, err := client.Invoke(t.Context(), reach.Call{Service: "s", Operation: operation}, nil)
		wantError(t, err, reach.AgentError, reach.ExecutedYes, mention)
	}
}

func TestHandlerSeesItsCallReportsProgressAndPassesTheChainOn(t *testing.T) {
	client, _ := serve(t, reach.Func("inner", func(ctx context.Context, _ struct{}) (string, error) {
		return reach.From(ctx) + " " + reach.TraceID(ctx), nil
	}))
	_, err := client.Provide(t.Context(), reach.Definition{Service: "outer", Capabilities: []reach.Capability{{Name: "Run"}}},
		reach.Func("run", func(ctx context.Context, _ struct{}) (seen string, err error) {
			if err := errors.Join(reach.Progress(ctx, 1), reach.Progress(ctx, reach.RequestID(ctx))); err != nil {
				return "", err
			}
			_, err = client.Invoke(context.WithoutCancel(ctx), reach.Call{Service: "s", Operation: "inner"}, &seen)
			return seen, err
		}))
	check(t, err)
	var seen string
	var reports []string
	_, err = client.Invoke(t.Context(), reach.Call{
		Service: "outer", Operation: "Run", TraceID: "t-1", RequestID: "r-1",
		OnProgress: func(data reach.JSON) { reports = append(reports, string(data)) },
	}, &seen)
	if check(t, err); seen != "ann t-1" || !slices.Equal(reports, []string{"1", `"r-1"`}) {
		t.Errorf("the nested call saw %q, and the caller %q", seen, reports)
	}
}

func TestCancellationReachesTheHandler(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	client, _ := serve(t, reach.RawFunc("wait", func(ctx context.Context, _ reach.JSON) (reach.JSON, error) {
		defer close(ended)
		cancel()
		<-ctx.Done()
		return nil, ctx.Err()
	}))
	_, err := client.Invoke(ctx, reach.Call{Service: "s", Operation: "wait"}, nil)
	if wantError(t, err, reach.Cancelled, reach.ExecutedUnknown, ""); !errors.Is(err, context.Canceled) {
		t.Errorf("%v is not context.Canceled", err)
	}
	<-ended
}

func TestProvideChecksItsArguments(t *testing.T) {
	op := reach.RawFunc("op", same)
	client, _ := serve(t, op)
	_, err := client.Provide(t.Context(), reach.Definition{Service: "x"})
	wantError(t, err, reach.InvalidPayload, reach.ExecutedNo, "no operation")
	_, err = client.Provide(t.Context(), reach.Definition{Service: "x"}, op, reach.RawFunc("OP", same))
	wantError(t, err, reach.InvalidPayload, reach.ExecutedNo, "two operations")
	_, err = client.Provide(t.Context(), reach.Definition{Service: "x", Capabilities: []reach.Capability{{Name: "typo"}}}, op)
	wantError(t, err, reach.InvalidPayload, reach.ExecutedNo, "typo")
}

func TestTokenFileAndHubFromTheEnvironment(t *testing.T) {
	r := uplinktest.New(t, 2)
	r.Hubs[0].Kill()
	t.Setenv("REACH_HUB_ADDR", "wss://"+r.Hubs[1].Address+"/ws")
	client, err := reach.Connect(t.Context(), reach.Options{TokenFile: filepath.Join(r.Credentials("ann"), "token")})
	check(t, err)
	var hello reach.Hello
	if check(t, client.Request(t.Context(), wire.MethodHello, nil, &hello)); hello.Node != "us-2" || client.Hello().Identity != "ann" {
		t.Errorf("got %+v", hello)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	check(t, client.Run(ctx))
	wantError(t, client.Request(t.Context(), wire.MethodHello, nil, nil), reach.Cancelled, reach.ExecutedNo, "closed")
}
