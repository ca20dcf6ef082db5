package uplink

import (
	"context"
	"sync"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
)

const (
	// silenceLimit means that a ping has gone unanswered for a whole interval.
	silenceLimit = 2 * pingInterval
	// silencePoll is short because no closed socket tells a polling client that its hub has died.
	silencePoll = 50 * time.Millisecond

	// A session shorter than steadyAfter is a flap. Past toleratedFlaps in a
	// row the link slows down, so that a hub which accepts and drops is not hammered.
	steadyAfter    = time.Second
	toleratedFlaps = 3
)

// supervise moves the link from one session to the next until it is closed.
func (l *Link) supervise() {
	var (
		// superseded still serve, until a successor has registered in their place.
		superseded []*session
		flaps      int
		pauses     = backoff(l.firstStep)
	)
	for s := l.search(); s != nil; {
		began := time.Now()
		better, retired := l.watch(s, superseded)
		if hubs := s.hubs.Load(); hubs != nil {
			l.hubs.learn(*hubs)
		}
		if retired {
			superseded = nil
		}
		superseded = append(stillOpen(superseded), s)
		if better != nil {
			close(s.left)
			s = better
			continue
		}
		l.hubs.left = s.hub
		select {
		case <-l.wanted: // That caller has been served. One that still waits says so again.
		default:
		}
		l.publish(&state{failures: unanswered([]string{s.hub})})
		close(s.left)

		if flaps++; time.Since(began) >= steadyAfter {
			flaps, pauses = 0, backoff(l.firstStep)
		}
		// A hub that drains is waiting for us, so that is no time to back off.
		if dropped := s.conn.Err() != nil; flaps > toleratedFlaps && sleep.For(l.ctx, minPause) && dropped {
			sleep.Unless(l.ctx, pauses.next(), l.wanted)
		}
		select {
		case <-s.conn.Draining(): // The hub asks its clients in turn.
		default:
			sleep.Unless(l.ctx, l.crowd.scatter(), l.wanted)
		}
		s = l.search()
	}
}

// watch puts s in use, and returns when the link must leave it or has a better
// one. It reports whether s lasted long enough for its predecessors to be retired.
func (l *Link) watch(s *session, predecessors []*session) (better *session, retired bool) {
	registered := l.adopt(s)
	ctx, cancel := context.WithCancel(l.ctx)
	defer cancel()
	improved := l.seekBetter(ctx, s)
	var poll <-chan time.Time
	if s.transport == Polling {
		poll = time.Tick(silencePoll)
	}
	for {
		select {
		case <-registered:
			if registered, retired = nil, s.conn.TakesCalls(); retired {
				for _, old := range predecessors {
					l.running.Go(func() { old.retire(l.ctx) })
				}
			}
		case result := <-improved:
			return result.session, retired
		case <-poll:
			s.noteSilence()
		case <-s.quiet:
			if s.silence() >= l.crowd.silenceLimit() {
				l.log.Warn("the hub is silent; moving to another", "hub", s.hub)
				return nil, retired
			}
		case <-s.conn.Draining():
			l.log.Info("the hub is stopping; moving to another", "hub", s.hub)
			return nil, retired
		case <-s.conn.Done():
			if l.ctx.Err() == nil {
				l.log.Warn("lost the connection to the hub", "hub", s.hub, "error", s.conn.Err())
			}
			return nil, retired
		}
	}
}

// adopt sends new calls to s and registers everything there. The channel is
// closed when that is done, or s has been left.
func (l *Link) adopt(s *session) <-chan struct{} {
	l.log.Debug("connected", "hub", s.hub, "node", s.hello.Node, "transport", s.transport)
	if s.transport != Polling {
		l.blocked.Delete(s.hub)
	} else if _, known := l.blocked.Swap(s.hub, true); !known && l.allowed(s.hub) == Auto {
		l.log.Info("WebSocket does not get through; using long polling", "hub", s.hub)
	}
	l.crowd.join(s)
	l.hubs.learn(s.hello.Hubs)
	l.saveHubs(s.hello.Hubs)
	l.hello.Store(&s.hello)
	l.running.Go(func() { l.keepRenewing(s) })

	l.mu.Lock()
	defer l.mu.Unlock()
	l.publish(&state{session: s, failures: unanswered([]string{s.hub})})
	var registering sync.WaitGroup
	for _, versions := range *l.provisions.Load() {
		for _, p := range versions {
			registering.Go(func() { p.register(s) })
		}
	}
	registered := make(chan struct{})
	l.running.Go(func() {
		registering.Wait()
		close(registered)
	})
	return registered
}

func stillOpen(sessions []*session) (open []*session) {
	for _, s := range sessions {
		if s.conn.Err() == nil {
			open = append(open, s)
		}
	}
	return open
}
