package peer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/quic-go/quic-go"
	"golang.org/x/sync/semaphore"
)

var errLaneEnded = errors.New("it closed the connection")

// session is one connection that a link has dialled.
type session struct {
	link    *Link
	conn    *quic.Conn
	address string
	started time.Time
	lanes   [laneCount]stream

	// largeCalls is held by each call on a stream of its own, and whole by a draining peer.
	largeCalls *semaphore.Weighted
	draining   atomic.Bool
	unanswered atomic.Int64 // pings sent since the last answer
	late       atomic.Bool

	mu      sync.Mutex // orders running.Go before running.Wait
	open    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
}

func newSession(l *Link, conn *quic.Conn, address string) *session {
	return &session{link: l, conn: conn, address: address, started: time.Now(), largeCalls: semaphore.NewWeighted(maxStreams)}
}

// run keeps the connection until it ends, and returns why it did.
func (s *session) run() error {
	s.open, s.end = context.WithCancelCause(s.link.open)
	if err := s.openLanes(); err != nil {
		s.end(err)
	} else {
		admitted := make(chan struct{})
		s.running.Go(func() { s.readPongs(admitted) })
		s.running.Go(func() { s.end(s.ping()) })
		select {
		case <-admitted:
			s.link.setUp(s)
		case <-s.open.Done():
		}
	}
	<-s.open.Done()
	return s.close(context.Cause(s.open))
}

func (s *session) openLanes() error {
	for i := range s.lanes {
		raw, err := s.conn.OpenStream()
		if err != nil {
			return err
		}
		lane := newStream(s.conn, raw, rpc.Service{Methods: s, Trusting: s.link.isSibling()})
		if err := lane.framer.WriteFrames([][]byte{nil}); err != nil {
			return err
		}
		s.lanes[i] = lane
		s.running.Go(func() {
			lane.run(context.Background())
			s.end(errLaneEnded)
		})
	}
	return nil
}

func (s *session) close(cause error) error {
	s.link.setDown(cause.Error())
	if errors.Is(cause, errLaneEnded) {
		// Other streams may still hold answers. The peer hangs up once they are read.
		select {
		case <-s.conn.Context().Done():
			cause = context.Cause(s.conn.Context())
		case <-s.link.open.Done():
		case <-time.After(linger):
		}
	}
	if s.link.open.Err() != nil {
		cause = errors.New("the dialling hub closed the link")
	}
	hangUp(s.conn, cause.Error())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running.Wait()
	return fmt.Errorf("the connection ended: %w", cause)
}

// openStream opens a stream for one exchange. release closes it without waiting.
func (s *session) openStream() (own stream, release func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open.Err() != nil {
		return stream{}, nil, s.link.unreachable()
	}
	raw, err := s.conn.OpenStream()
	if err != nil {
		return stream{}, nil, wire.Unreachable("no stream to hub %s could be opened: %v", s.link.hub, err)
	}
	own = newStream(s.conn, raw, rpc.Service{Trusting: s.link.isSibling()})
	ctx, release := context.WithCancel(context.Background())
	s.running.Go(func() { own.run(ctx) })
	return own, release, nil
}

// Serve answers the one request that a peer makes of its dialler.
func (s *session) Serve(ctx context.Context, request *wire.Request) (any, error) {
	if request.Method != methodLeave {
		return nil, wire.MethodNotFound(request.Method)
	}
	s.draining.Store(true)
	s.link.refresh(s)
	return nil, s.largeCalls.Acquire(ctx, maxStreams)
}

func (s *session) problem() string {
	switch {
	case s.draining.Load():
		return "it is draining"
	case s.late.Load():
		return "it does not answer pings"
	default:
		return ""
	}
}
