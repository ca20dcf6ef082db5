package api

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	// movingTime is how long a client that was asked to leave has to settle elsewhere.
	movingTime = 3 * time.Second
	// Clients are asked no faster than the other hubs can take them within that time.
	movesAtOnce    = 250
	movesPerSecond = 750
)

// Drain turns new clients away, and lets the connected ones finish and leave.
func (s *Server) Drain(ctx context.Context) {
	s.drain()
	inTurns(ctx, s.connected(), func(c *session) { c.seeOff(ctx) })
}

// Reconnect has clients register again, after a restore has replaced their
// definitions and grants. Those that can move do so without failing a call. Any
// other is closed only if a definition that it serves is gone.
func (s *Server) Reconnect(ctx context.Context) {
	leaving := slices.DeleteFunc(s.connected(), func(c *session) bool { return !c.client.moves && !c.servesUndefined() })
	inTurns(ctx, leaving, func(c *session) {
		if c.client.moves {
			c.seeOff(ctx)
			return
		}
		briefly, cancel := context.WithTimeout(ctx, movingTime)
		defer cancel()
		c.seeOff(briefly)
	})
}

// inTurns starts to move each session at a pace that the hubs can take, and waits for them all.
func inTurns(ctx context.Context, sessions []*session, move func(*session)) {
	var moving sync.WaitGroup
	turns := rate.NewLimiter(movesPerSecond, movesAtOnce)
	for _, session := range sessions {
		_ = turns.Wait(ctx) // With no time left, all go at once.
		moving.Go(func() { move(session) })
	}
	moving.Wait()
}

func (s *session) servesUndefined() bool {
	s.providing.Lock()
	defer s.providing.Unlock()
	for _, i := range s.instances {
		if s.View().Service(i.Service).Version(i.Version) == nil {
			return true
		}
	}
	return false
}

// seeOff ends the connection without failing a call.
func (s *session) seeOff(ctx context.Context) {
	if s.client.moves {
		moving, cancel := context.WithTimeout(ctx, movingTime)
		defer cancel()
		_ = s.conn.Drain(moving) // One that does not answer is closed all the same.
		select {
		case <-s.conn.Done():
		case <-moving.Done():
		}
	}
	s.leaving.Store(true)
	s.withdraw(ctx, wire.Deregistration{})
	_ = s.conn.WaitIdle(ctx) // Past the drain timeout, what still runs is cancelled.
	s.conn.Close()
}
