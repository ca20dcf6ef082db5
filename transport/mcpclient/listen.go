package mcpclient

import (
	"context"
	"errors"

	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/transport/wire"
)

// Listen calls changed, which must not block, whenever the server may offer
// something else. It keeps a session up, and so a command running, until ctx ends.
func (c *Client) Listen(ctx context.Context, changed func()) {
	c.mu.Lock()
	c.listeners[&changed] = true
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.listeners, &changed)
	}()
	var pauses backoff
	// A command's restarts have a backoff of their own.
	for ctx.Err() == nil && (c.site == nil || sleep.For(ctx, pauses.next())) {
		attempt := c.current()
		if attempt == nil {
			return
		}
		if s, err := attempt.await(ctx); err == nil {
			changed()
			s.listen(ctx)
		}
	}
}

// OnAnnouncement has announced, which must not block, called when the server says that a list
// has changed. Some tell only the session whose call changed it. Unlike Listen, it opens nothing.
func (c *Client) OnAnnouncement(announced func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.announced = announced
}

func (c *Client) announce() {
	c.changed()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.announced()
}

func (c *Client) changed() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for listener := range c.listeners {
		(*listener)()
	}
}

// listen returns when the session ends, or the server has to be asked again for its notifications.
func (s *session) listen(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	tools := s.server.Capabilities.Tools
	link, http := s.link.(*streamable)
	var err error
	switch {
	case tools == nil || !tools.ListChanged && s.stateless():
		<-ctx.Done()
	case s.stateless():
		_, err = s.ask(ctx, "subscriptions/listen", object{"notifications": []byte(`{"toolsListChanged":true}`)})
	case http:
		err = link.listen(ctx)
	}
	if turnedAway(err) && turnedAway(s.ping(ctx)) {
		s.client.drop(s)
	}
	if !http || errors.Is(err, wire.AgentError) {
		<-ctx.Done() // Notifications come unasked, or not at all.
	}
}
