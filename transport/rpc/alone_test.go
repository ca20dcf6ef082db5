package rpc_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

// socket is a pipe with room for one unread message.
type socket struct{ *pipe }

func (socket) Buffered() {}

func withSocket(t *testing.T, handler wire.HandlerFunc, test func(*testing.T, *end)) {
	synctest.Test(t, func(t *testing.T) {
		e := &end{t: t, pipe: &pipe{in: make(chan string), out: make(chan string, 1), closed: make(chan struct{})}}
		service := e.service()
		service.Calls[wire.MethodInvoke] = handler
		e.Conn = rpc.New(socket{e.pipe}, service)
		var running sync.WaitGroup
		running.Go(func() { _ = e.Run() })
		defer running.Wait()
		defer e.Close()
		test(t, e)
	})
}

func TestLoneCallsKeepTheirDeadlinesWhenNothingIsRead(t *testing.T) {
	withSocket(t, nil, func(t *testing.T, e *end) {
		for range 3 {
			began := time.Now()
			_, err := e.Call(t.Context(), wire.MethodExecute, &wire.Call{Timeout: time.Second})
			if wire.Classify(err).Reason != wire.Timeout || time.Since(began) != time.Second {
				t.Fatalf("got %v after %s, want a timeout after 1s", err, time.Since(began))
			}
		}
	})
}

func TestAnswersQueuedBehindALoneOneFollowIt(t *testing.T) {
	echo := func(_ context.Context, call *wire.Call) (wire.Reply, error) {
		return wire.Reply{Response: call.Payload}, nil
	}
	withSocket(t, echo, func(_ *testing.T, e *end) {
		payloads := []string{`"fills"`, `"blocks"`, `"queues"`}
		for _, payload := range payloads {
			e.send(`{"jsonrpc":"2.0","id":1,"method":"reach.call.invoke","params":{"payload":` + payload + `}}`)
		}
		for _, payload := range payloads {
			e.expect(payload)
		}
	})
}

func TestCancelReachesAContextDerivedFromTheRequests(t *testing.T) {
	wait := func(ctx context.Context, _ *wire.Call) (wire.Reply, error) {
		child, cancel := context.WithTimeout(ctx, time.Hour)
		defer cancel()
		<-child.Done()
		return wire.Reply{}, context.Cause(child)
	}
	withSocket(t, wait, func(_ *testing.T, e *end) {
		e.send(`{"jsonrpc":"2.0","id":1,"method":"reach.call.invoke","params":{}}`)
		e.expectNothing()
		e.send(`{"jsonrpc":"2.0","method":"reach.call.cancel","params":{"id":1}}`)
		e.expect(`"cancelled"`)
	})
}
