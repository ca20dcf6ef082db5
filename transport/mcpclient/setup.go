package mcpclient

import (
	"context"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/transport/outbound"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	connectTimeout = 10 * time.Second
	// startTimeout leaves time for a command that first installs itself.
	startTimeout = 2 * time.Minute

	firstPause   = 100 * time.Millisecond
	longestPause = 30 * time.Second
	// patience is the longest pause before a restart that a call sits out.
	patience = time.Second
)

// backoff spaces out the starts of something that keeps ending soon after.
type backoff struct {
	pause   time.Duration
	started time.Time
}

// next returns how long to wait before starting again.
func (b *backoff) next() time.Duration {
	if time.Since(b.started) > longestPause {
		b.pause = 0
	} else {
		b.pause = min(max(2*b.pause, firstPause), longestPause)
	}
	b.started = time.Now().Add(b.pause)
	return b.pause
}

// setup is one attempt at a session. It belongs to no call, so that an impatient caller does not fail the others.
type setup struct {
	session *session
	// starts is later than now while a command waits for its restart.
	starts time.Time
	// done is closed once err is set.
	done chan struct{}
	err  error
}

// session returns the session, and sets one up if there is none. Its errors are of calls that did not run.
func (c *Client) session(ctx context.Context) (*session, error) {
	attempt := c.current()
	if attempt == nil {
		return nil, withdrawn()
	}
	if pause := time.Until(attempt.starts); pause > patience {
		return nil, wire.Refuse(wire.AllAgentsFailed, "the MCP server keeps stopping, and starts again in %s; see the reachlet's log", pause.Round(time.Second))
	}
	return attempt.await(ctx)
}

func (a *setup) await(ctx context.Context) (*session, error) {
	select {
	case <-a.done:
		return a.session, a.err
	case <-ctx.Done():
		return nil, outbound.NotSent(ctx.Err())
	}
}

// current returns the attempt that is under way or has a live session, and nil once the client has stopped.
func (c *Client) current() *setup {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lifetime.Err() != nil {
		return nil
	}
	if c.latest == nil || c.latest.session.ctx.Err() != nil {
		attempt := &setup{session: &session{client: c}, done: make(chan struct{})}
		attempt.session.ctx, attempt.session.end = context.WithCancelCause(c.lifetime)
		if c.site == nil {
			attempt.starts = time.Now().Add(c.restarts.next())
		}
		c.latest = attempt
		c.tasks.Go(attempt.run)
	}
	return c.latest
}

func (a *setup) run() {
	s := a.session
	sleep.For(s.ctx, time.Until(a.starts))
	if err := s.open(); err != nil {
		e := outbound.NotSent(err)
		if e.Reason == wire.AgentError || e.Reason == wire.InvalidResponse || e.Reason == wire.Cancelled {
			e.Reason, e.Agent = wire.AllAgentsFailed, nil // It is no answer to the call, and counts against the instance.
		}
		e.Message = "no MCP session could be set up: " + e.Message
		a.err = e
		s.end(e)
	}
	close(a.done)
	<-s.ctx.Done()
	if link, ok := s.link.(*streamable); ok && s.client.lifetime.Err() != nil {
		link.farewell()
	}
}

func (s *session) open() error {
	timeout := connectTimeout
	if s.client.site != nil {
		s.link = &streamable{session: s, site: s.client.site, standalone: newStandalone()}
	} else if timeout = startTimeout; s.ctx.Err() != nil {
		return withdrawn()
	} else if err := s.startCommand(); err != nil {
		return err
	}
	// The end of the session is left to the link, which knows its cause.
	ctx, cancel := context.WithTimeout(s.client.lifetime, timeout)
	defer cancel()
	return s.handshake(ctx)
}

// drop gives up a session that the server has forgotten.
func (c *Client) drop(s *session) {
	s.end(wire.Fail(wire.AllAgentsFailed, wire.Unknown, "the MCP server has forgotten the session"))
}

// inSession runs ask, and once more in a new session if the first was gone before the request could run.
func (c *Client) inSession(ctx context.Context, ask func(*session) error) error {
	for again := true; ; again = false {
		s, err := c.session(ctx)
		if err != nil {
			return err
		}
		if err = ask(s); err == nil {
			return nil
		}
		// Servers answer 400 both for an unknown session and for a bad request. A ping tells which.
		if turnedAway(err) && (s.ctx.Err() != nil || turnedAway(s.ping(ctx))) {
			c.drop(s)
			err = wire.Refuse(wire.AllAgentsFailed, "the MCP server does not keep its session: %s", wire.Classify(err).Message)
		}
		if !again || s.ctx.Err() == nil || wire.Classify(err).Executed != wire.No {
			return err
		}
	}
}
