package uplink

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	// drainTimeout bounds the wait for a hub to confirm that it sends no more calls.
	drainTimeout = 3 * time.Second
	// envelopeBytes covers the JSON-RPC members around params.
	envelopeBytes = 64
	// paramsBytes covers a call's usual members besides its payload.
	paramsBytes = 64 << 10
)

// session is one connection to one hub.
type session struct {
	hub       string
	transport Transport
	conn      *rpc.Conn
	silence   func() time.Duration
	// quiet says that a WebSocket's silence has grown.
	quiet chan struct{}
	hello wire.Hello
	// messageBytes is the hub's limit. Handlers read it, and may start before hello is in.
	messageBytes atomic.Int64
	// hubs is the hub's latest word on its region's addresses, if they changed after hello.
	hubs atomic.Pointer[[]string]
	// renewAt is the half-life of the credentials that opened the connection, by the hub's clock.
	renewAt time.Time
	// renewing is full while a renewal runs.
	renewing chan struct{}
	// hubAhead is how far the hub's clock is ahead of ours.
	hubAhead time.Duration
	// left is closed when new calls and registrations go elsewhere.
	left chan struct{}
}

// greet dials a hub and says hello. The session runs until it ends or the link is closed.
func (l *Link) greet(ctx context.Context, route Route) (*session, error) {
	s := &session{
		hub: route.Address, transport: route.Transport, renewAt: l.halfLife(),
		quiet: make(chan struct{}, 1), renewing: make(chan struct{}, 1), left: make(chan struct{}),
	}
	s.messageBytes.Store(math.MaxInt32)
	framer, err := l.dial(ctx, route, s.noteSilence)
	if err != nil {
		return nil, err
	}
	s.silence = framer.Silence
	s.conn = rpc.New(framer, rpc.Service{
		Calls:   map[string]wire.Handler{wire.MethodExecute: s.checking(l.execute)},
		Methods: l.prompts(s),
		Limits:  wire.TrustedLimits(), Trusting: true,
	})
	l.run(s)
	var offering sync.WaitGroup
	defer offering.Wait()
	if route.Transport != Polling { // A batch of long polling cannot carry bytes that nobody has checked.
		offering.Go(func() { s.conn.OfferAttachments(ctx) })
	}
	if err := s.conn.Request(ctx, wire.MethodHello, nil, &s.hello); err != nil {
		s.conn.Close()
		return nil, err
	}
	if limit := s.hello.Limits.MessageBytes; limit > 0 {
		s.messageBytes.Store(int64(limit))
	}
	if !s.hello.Time.IsZero() {
		s.hubAhead = time.Until(s.hello.Time)
	}
	l.renewIfDue(ctx, s)
	return s, nil
}

func (l *Link) run(s *session) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sessions[s] = struct{}{}
	l.running.Go(func() { _ = s.conn.Run() }) // The supervisor reports why it ended.
	l.running.Go(func() {
		select {
		case <-l.ctx.Done():
			s.conn.Close()
		case <-s.conn.Done():
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.sessions, s)
	})
}

func (s *session) noteSilence() {
	select {
	case s.quiet <- struct{}{}:
	default:
	}
}

// drain asks the hub for no more calls. One that does not answer is sending none.
func (s *session) drain(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	_ = s.conn.Drain(ctx)
}

// retire ends a superseded session once its calls have finished.
func (s *session) retire(ctx context.Context) {
	s.drain(ctx)
	_ = s.conn.WaitIdle(ctx) // Fails only when the link is closed.
	s.conn.Close()
}

// checkSize refuses params that the hub would.
func (s *session) checkSize(size int) *wire.Error {
	if limit := int(s.messageBytes.Load()); size+envelopeBytes > limit {
		return wire.MessageTooLarge(limit)
	}
	return nil
}

// checkBulky reads a bulky payload or response, unless it goes as an attachment, which the hub reads.
func (s *session) checkBulky(body jsontext.Value) *wire.Error {
	if !wire.IsBulky(body) || s.conn.Attaches(body) {
		return nil
	}
	return wire.CheckJSON(body, 0)
}

// checking applies checkBulky to the responses of execute.
func (s *session) checking(execute wire.HandlerFunc) wire.HandlerFunc {
	return func(ctx context.Context, call *wire.Call) (wire.Reply, error) {
		reply, err := execute(ctx, call)
		if fault := s.checkBulky(reply.Response); fault != nil {
			return wire.Reply{}, wire.Fail(wire.AgentError, wire.Yes, "the response cannot be sent: %s", fault.Message)
		}
		return reply, err
	}
}

// checkCall measures a call exactly only if it is near the limit.
func (s *session) checkCall(call *wire.Call) *wire.Error {
	if fault := s.checkBulky(call.Payload); fault != nil {
		return fault
	}
	if int64(len(call.Payload))+paramsBytes < s.messageBytes.Load() {
		return nil
	}
	bare := *call
	bare.Payload = nil
	return s.checkSize(len(wire.AppendParams(nil, wire.MethodInvoke, &bare)) + len(call.Payload))
}
