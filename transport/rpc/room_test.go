package rpc_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

const roomBytes = 100 << 10

func text(size int) string { return `"` + strings.Repeat("x", size) + `"` }

// withAccount is withConn with little room, all of which must be free again at the end.
func withAccount(t *testing.T, test func(*testing.T, *end, *budget.Account)) {
	synctest.Test(t, func(t *testing.T) {
		account := budget.New(wire.Limits{IdentityBytes: roomBytes}).Account(budget.Identity{Name: "me"})
		runConn(t, func(s *rpc.Service) { s.Account = account }, func(t *testing.T, e *end) { test(t, e, account) })
		if account.Take(roomBytes) != nil || account.Take(1) == nil {
			t.Error("the account did not return to zero")
		}
	})
}

func TestRequestsPastTheBytesInFlightAreRefused(t *testing.T) {
	withAccount(t, func(_ *testing.T, e *end, _ *budget.Account) {
		e.send(invoke(1, "hold", text(85<<10)))
		refused := []string{`limits.identity_bytes`, `"overloaded"`, `"executed":"no"`}
		for _, frame := range []string{invoke(2, "echo", "1"), array(invoke(3, "echo", "1")), request(4, wire.MethodBatch, `{"calls":[]}`)} {
			e.send(frame)
			e.expect(refused...)
		}
		e.send(request(nil, wire.MethodCancel, `{"id":1}`))
		e.expect(`"cancelled"`)
		e.send(invoke(5, "hold", text(70<<10)))
		e.send(request(6, wire.MethodBatch, `{"calls":`+array(params("echo", "7"), params("echo", "8"))+`}`))
		e.expect(append([]string{`"response":7`}, refused...)...)
	})
}

func TestUnreadAnswersCountAsInFlight(t *testing.T) {
	withAccount(t, func(_ *testing.T, e *end, _ *budget.Account) {
		for id := range 3 {
			e.send(invoke(id, "echo", text(40<<10)))
		}
		e.expect(`"response"`)
		e.expect(`"response"`)
		e.expect(`limits.identity_bytes`)
		e.send(invoke(4, "echo", text(40<<10))) // It stays unread.
	})
}

func TestRepliesPassAFullAccountButProgressDoesNotPileUp(t *testing.T) {
	withAccount(t, func(t *testing.T, e *end, account *budget.Account) {
		e.send(invoke(1, "hold", text(90<<10)))
		outcome := e.execute(t.Context(), &wire.Call{Room: account})
		e.expect(wire.MethodExecute)
		e.send(`{"jsonrpc":"2.0","id":2,"result":` + text(1<<20) + `}`)
		if err := <-outcome; err != nil {
			t.Fatal(err)
		}
		outcome = e.execute(t.Context(), &wire.Call{Room: account})
		e.send(request(nil, wire.MethodProgress, `{"id":4,"data":`+text(20<<10)+`}`))
		wantError(t, <-outcome, wire.Overloaded, wire.Unknown)
	})
}

func TestAFullProviderStillTakesOtherCallersAndNestsTheirCalls(t *testing.T) {
	withConn(t, func(t *testing.T, e *end) {
		for id := range 9 {
			e.execute(t.Context(), &wire.Call{From: "flooder"})
			e.expect(`"flooder"`)
			e.send(request(id, wire.MethodInvoke, `{"operation":"hold","context":"c"}`))
		}
		wantError(t, <-e.execute(t.Context(), &wire.Call{From: "flooder"}), wire.Overloaded, wire.No)
		e.execute(t.Context(), &wire.Call{From: "ordinary"})
		e.expect(`"ordinary"`)
		e.send(request(20, wire.MethodInvoke, `{"operation":"echo","context":"c"}`))
		e.expect(`"result"`)
	})
}

func TestCallersTakeTurnsAtAFullQueue(t *testing.T) {
	withConn(t, func(t *testing.T, e *end) {
		for range 7 {
			e.execute(t.Context(), &wire.Call{From: "flooder", Payload: []byte(text(1 << 20))})
		}
		e.execute(t.Context(), &wire.Call{From: "ordinary"})
		// One is being written, one is queued, and one is at the front of its line.
		for range 4 {
			frame := <-e.pipe.out
			if synctest.Wait(); strings.Contains(frame, `"ordinary"`) {
				return
			}
		}
		t.Fatal("the ordinary call waited behind the flood")
	})
}
