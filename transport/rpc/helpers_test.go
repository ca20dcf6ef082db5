package rpc_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

// pipe is a Framer without buffers: a write waits until the test reads it.
type pipe struct {
	in, out chan string
	closed  chan struct{}
	once    sync.Once
}

func (p *pipe) ReadFrame() ([]byte, error) {
	select {
	case frame := <-p.in:
		return []byte(frame), nil
	case <-p.closed:
		return nil, io.EOF
	}
}

func (p *pipe) WriteFrames(frames [][]byte) error {
	for _, frame := range frames {
		select {
		case p.out <- string(frame):
		case <-p.closed:
			return io.ErrClosedPipe
		}
	}
	return nil
}

func (p *pipe) Close() error {
	p.once.Do(func() { close(p.closed) })
	return nil
}

// provider echoes payloads, after whatever the operation's name asks for.
type provider struct{ running atomic.Int64 }

func (p *provider) Handle(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	if call.Refusal != nil {
		return wire.Reply{}, call.Refusal
	}
	p.running.Add(1)
	defer p.running.Add(-1)
	switch call.Operation {
	case "hold":
		<-ctx.Done()
		return wire.Reply{}, ctx.Err()
	case "slow":
		time.Sleep(time.Minute)
	case "report":
		call.Progress.Report(call.Payload)
	case "mute":
		call.Progress.Report(nil)
		return wire.Reply{}, nil
	}
	return wire.Reply{Response: call.Payload}, nil
}

func (p *provider) service() rpc.Service {
	limits := wire.DefaultLimits()
	limits.CallsInFlight, limits.BatchCalls = 8, 10
	return rpc.Service{Calls: map[string]wire.Handler{wire.MethodInvoke: p, wire.MethodExecute: p}, Limits: limits, Backlog: 2 << 20}
}

// end is a connection whose other end the test plays, in raw JSON and on a fake clock.
type end struct {
	*rpc.Conn
	provider
	t    *testing.T
	pipe *pipe
}

func withConn(t *testing.T, test func(*testing.T, *end)) {
	synctest.Test(t, func(t *testing.T) { runConn(t, func(*rpc.Service) {}, test) })
}

func runConn(t *testing.T, adjust func(*rpc.Service), test func(*testing.T, *end)) {
	e := &end{t: t, pipe: &pipe{in: make(chan string), out: make(chan string), closed: make(chan struct{})}}
	service := e.service()
	adjust(&service)
	e.Conn = rpc.New(e.pipe, service)
	var running sync.WaitGroup
	running.Go(func() { _ = e.Run() })
	defer running.Wait()
	defer e.Close()
	test(t, e)
}

// send returns once the connection has done all that it can with frame.
func (e *end) send(frame string) {
	select {
	case e.pipe.in <- frame:
	case <-e.pipe.closed:
	}
	synctest.Wait()
}

// expect reads the next message, which must hold parts in this order.
func (e *end) expect(parts ...string) {
	e.t.Helper()
	wantParts(e.t, <-e.pipe.out, parts...)
}

func wantParts(t *testing.T, message string, parts ...string) {
	t.Helper()
	rest, found := message, jsontext.Value(message).IsValid()
	for i := 0; found && i < len(parts); i++ {
		_, rest, found = strings.Cut(rest, parts[i])
	}
	if !found {
		t.Fatalf("got %.500s, want JSON with %q", message, parts)
	}
}

func (e *end) expectNothing() {
	e.t.Helper()
	synctest.Wait()
	select {
	case frame := <-e.pipe.out:
		e.t.Fatalf("got %s, want nothing", frame)
	default:
	}
}

func (e *end) expectRunning(want int64) {
	e.t.Helper()
	if synctest.Wait(); e.running.Load() != want {
		e.t.Fatalf("%d handlers run, want %d", e.running.Load(), want)
	}
}

// execute starts a call. The first has id 2, the next 4.
func (e *end) execute(ctx context.Context, call *wire.Call) <-chan error {
	outcome := make(chan error, 1)
	go func() {
		_, err := e.Call(ctx, wire.MethodExecute, call)
		outcome <- err
	}()
	synctest.Wait()
	return outcome
}

func request(id any, method, params string) string {
	if id == nil {
		return fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":%s}`, method, params)
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":%q,"params":%s}`, id, method, params)
}

func params(operation, payload string) string {
	return fmt.Sprintf(`{"operation":%q,"payload":%s}`, operation, payload)
}

func invoke(id any, operation, payload string) string {
	return request(id, wire.MethodInvoke, params(operation, payload))
}

func array(items ...string) string { return "[" + strings.Join(items, ",") + "]" }

func wantError(t *testing.T, err error, reason wire.Reason, executed wire.Executed) {
	t.Helper()
	if e, ok := errors.AsType[*wire.Error](err); !ok || e.Reason != reason || e.Executed != executed {
		t.Fatalf("got %#v, want %s with executed %s", err, reason, executed)
	}
}
