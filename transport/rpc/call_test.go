package rpc_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

const answer = `{"jsonrpc":"2.0","id":2,"result":1}`

var progress = request(nil, wire.MethodProgress, `{"id":2,"data":1}`)

func TestAnswersFindTheirCallers(t *testing.T) {
	withConn(t, func(t *testing.T, e *end) {
		var outcomes []<-chan error
		for range 4 {
			outcomes = append(outcomes, e.execute(t.Context(), &wire.Call{}))
			e.expect(wire.MethodExecute)
		}
		e.send(`{"id":100,"result":"nobody asked"}`)
		e.send(`{"id":8,"result":{"a":1,"a":2}}`)
		e.send(`{"id":6,"error":{"code":-32001,"message":"full"}}`)
		e.send(array(`{"error":{"code":1,"message":"no"},"id":4}`, answer))
		if err := <-outcomes[0]; err != nil {
			t.Error(err)
		}
		wantError(t, <-outcomes[1], wire.AgentError, wire.Yes)
		wantError(t, <-outcomes[2], wire.Overloaded, wire.No)
		wantError(t, <-outcomes[3], wire.InvalidResponse, wire.Yes)
		e.expectNothing()
	})
}

func TestProgressRestartsTheTimeoutUpToMaxDuration(t *testing.T) {
	for reports, want := range map[int]time.Duration{0: 10 * time.Second, 2: 28 * time.Second, 6: time.Minute} {
		withConn(t, func(t *testing.T, e *end) {
			started, heard := time.Now(), 0
			outcome := e.execute(t.Context(), &wire.Call{
				Timeout: 10 * time.Second, MaxDuration: time.Minute, Progress: wire.ProgressFunc(func(jsontext.Value) { heard++ }),
			})
			e.expect(`"timeout_ms":10000`)
			for range reports {
				time.Sleep(9 * time.Second)
				e.send(progress)
			}
			wantError(t, <-outcome, wire.Timeout, wire.Unknown)
			if took := time.Since(started); took != want || heard != reports {
				t.Errorf("heard %d of %d reports and ended after %s, want %s", heard, reports, took, want)
			}
			e.expect(wire.MethodCancel, `{"id":2}`)
		})
	}
}

func TestCancellingTellsTheOtherEnd(t *testing.T) {
	withConn(t, func(t *testing.T, e *end) {
		ctx, cancel := context.WithCancel(t.Context())
		outcome := e.execute(ctx, &wire.Call{})
		e.expect(wire.MethodExecute)
		cancel()
		wantError(t, <-outcome, wire.Cancelled, wire.Unknown)
		e.expect(wire.MethodCancel, `{"id":2}`)

		wantError(t, <-e.execute(ctx, &wire.Call{}), wire.Cancelled, wire.No)
		wantError(t, e.Request(ctx, "anything", nil, nil), wire.Cancelled, wire.No)
		e.expectNothing()
	})
}

func TestOnlyCallsThatLeftAreInDoubt(t *testing.T) {
	withConn(t, func(t *testing.T, e *end) {
		writing := e.execute(t.Context(), &wire.Call{})
		queued := e.execute(t.Context(), &wire.Call{Payload: jsontext.Value(megabyte)})
		waiting := e.execute(t.Context(), &wire.Call{})
		wantError(t, <-e.execute(t.Context(), &wire.Call{Timeout: time.Second}), wire.Overloaded, wire.No)

		_ = e.pipe.Close()
		wantError(t, <-writing, wire.AllAgentsFailed, wire.Unknown)
		wantError(t, <-queued, wire.NoAvailableAgent, wire.No)
		wantError(t, <-waiting, wire.NoAvailableAgent, wire.No)
		wantError(t, <-e.execute(t.Context(), &wire.Call{}), wire.NoAvailableAgent, wire.No)
	})
}

func TestDrainIsAnsweredAfterTheLastCall(t *testing.T) {
	withConn(t, func(t *testing.T, e *end) {
		running := e.execute(t.Context(), &wire.Call{})
		e.send(request(`"d"`, wire.MethodDrain, "{}"))
		<-e.Draining()
		wantError(t, <-e.execute(t.Context(), &wire.Call{}), wire.NoAvailableAgent, wire.No)
		e.expect(wire.MethodExecute)
		e.expect(`"id":"d"`, `"result"`)

		briefly, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := e.WaitIdle(briefly); !errors.Is(err, context.DeadlineExceeded) || e.TakesCalls() {
			t.Errorf("WaitIdle returned %v; TakesCalls is %v", err, e.TakesCalls())
		}
		e.send(answer)
		if err := errors.Join(<-running, e.WaitIdle(t.Context())); err != nil {
			t.Error(err)
		}
	})
}

func TestACallerThatReadsNoProgressFailsAlone(t *testing.T) {
	withConn(t, func(t *testing.T, e *end) {
		stuck := make(chan struct{})
		outcome := e.execute(t.Context(), &wire.Call{Progress: wire.ProgressFunc(func(jsontext.Value) { <-stuck })})
		e.expect(wire.MethodExecute)
		for range 20 {
			e.send(request(nil, wire.MethodProgress, `{"id":2,"data":`+megabyte+`}`))
		}
		e.send(invoke(1, "echo", "1"))
		e.expect(`"result"`)
		close(stuck)
		wantError(t, <-outcome, wire.Overloaded, wire.Unknown)
		e.expect(wire.MethodCancel)
	})
}
