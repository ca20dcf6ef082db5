package peer

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
	"golang.org/x/time/rate"
)

const (
	// smallBytes is the size above which a payload would hold up the small ones.
	smallBytes = 16 << 10
	// largeBytes is the size above which a message would hold up any shared stream.
	largeBytes = 256 << 10
)

// Link is the way to one other hub, across any number of connections.
type Link struct {
	mesh    *Mesh
	hub     Hub
	address atomic.Pointer[string]
	open    context.Context
	stop    context.CancelFunc

	mu      sync.Mutex              // orders changes to session, healthy and problem
	session atomic.Pointer[session] // nil unless connected
	healthy atomic.Bool
	problem atomic.Pointer[string]

	used        atomic.Bool // a call has come since the last ping
	rtt, offset atomic.Int64

	// Each has its own allowance, so that an outage does not hide the refusal that follows it.
	outages, refusals rate.Sometimes
}

func newLink(m *Mesh, hub Hub) *Link {
	l := &Link{mesh: m, hub: hub, outages: rate.Sometimes{Interval: logInterval}, refusals: rate.Sometimes{Interval: logInterval}}
	l.open, l.stop = context.WithCancel(m.open)
	l.problem.Store(new("it has not answered yet"))
	return l
}

// Hub is the hub at the other end.
func (l *Link) Hub() Hub { return l.hub }

// Address is the host:port that the link dials.
func (l *Link) Address() string { return *l.address.Load() }

// Connected reports whether a request would be sent.
func (l *Link) Connected() bool { return l.session.Load() != nil }

// Healthy reports whether a call would be sent: the hub answers pings and is not draining.
func (l *Link) Healthy() bool { return l.healthy.Load() }

// RTT is the smoothed round trip of a ping, or zero before the first.
func (l *Link) RTT() time.Duration { return time.Duration(l.rtt.Load()) }

// ClockOffset is the other hub's clock minus this one's.
func (l *Link) ClockOffset() time.Duration { return time.Duration(l.offset.Load()) }

// Problem says why the link is not healthy, or is empty.
func (l *Link) Problem() string { return *l.problem.Load() }

// Call sends call by one of the call methods and waits for the answer. Unless
// the link is healthy it sends nothing, and fails with [wire.Unreachable].
func (l *Link) Call(ctx context.Context, method string, call *wire.Call) (wire.Reply, error) {
	s := l.session.Load()
	if s == nil || !l.Healthy() {
		return wire.Reply{}, l.unreachable()
	}
	if !l.used.Load() {
		l.used.Store(true)
	}
	switch size := len(call.Payload); {
	case size <= smallBytes:
		return s.lanes[smallLane].Call(ctx, method, call)
	case size <= largeBytes:
		return s.lanes[mediumLane].Call(ctx, method, call)
	case !s.largeCalls.TryAcquire(1):
		return wire.Reply{}, wire.Decline("hub %s takes no more large calls for now", l.hub)
	}
	defer s.largeCalls.Release(1)
	own, release, err := s.openStream()
	if err != nil {
		return wire.Reply{}, err
	}
	defer release()
	return own.Call(ctx, method, call)
}

// Request sends a request that is not a call, and decodes its result unless
// result is nil. It tries whenever the link is connected.
func (l *Link) Request(ctx context.Context, method string, params, result any) error {
	return l.Stream(ctx, method, params, result, nil)
}

// Stream is [Link.Request] for a method that reports progress before its result.
func (l *Link) Stream(ctx context.Context, method string, params, result any, progress wire.Progress) error {
	encoded, err := rpc.EncodeParams(method, params)
	if err != nil {
		return err
	}
	s := l.session.Load()
	if s == nil {
		return l.unreachable()
	}
	if progress == nil && len(encoded) <= largeBytes {
		return s.lanes[requestLane].Request(ctx, method, encoded, result)
	}
	own, release, err := s.openStream()
	if err != nil {
		return err
	}
	defer release()
	return own.Stream(ctx, method, encoded, result, progress)
}

func (l *Link) isSibling() bool { return l.hub.Region == l.mesh.config.Region }

func (l *Link) unreachable() error {
	return wire.Unreachable("hub %s cannot be reached: %s", l.hub, l.Problem())
}

// set publishes the link's connection, if any, and what is wrong, if anything. The caller holds mu.
func (l *Link) set(s *session, problem string) {
	if problem != l.Problem() {
		l.problem.Store(new(problem))
	}
	l.session.Store(s)
	l.healthy.Store(s != nil && problem == "")
}

func (l *Link) setDown(problem string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.set(nil, problem)
}

// refresh follows any change in the state of s.
func (l *Link) refresh(s *session) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.session.Load() == s {
		l.set(s, s.problem())
	}
}

func (l *Link) setUp(s *session) {
	l.mu.Lock()
	l.set(s, s.problem())
	l.mu.Unlock()
	l.mesh.config.Logger.Debug("peer link is up", "peer", l.hub.String(), "address", s.address)
	if onUp := l.mesh.config.OnUp; onUp != nil {
		onUp(l)
	}
}
