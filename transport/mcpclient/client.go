// Package mcpclient delivers calls to a provider that is an MCP server, of any
// revision, over streamable HTTP, the older SSE transport or standard input
// and output. Arguments and results pass as the bytes that they are.
package mcpclient

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

// Config describes one server. It needs Endpoint.Transport or Command.
type Config struct {
	Endpoint wire.Endpoint
	// Capabilities returns an operation's definition. With none, the operation is the tool of that name.
	Capabilities func(operation string) *wire.Capability
	Dialer       egress.Dialer
	Secrets      egress.Secrets
	Limits       wire.Limits
	// Headers go with each HTTP request, and are kept out of answers as secrets are.
	Headers map[string]string
	// Command starts a server on this machine.
	Command *Command
	// Logger receives what a command writes to standard error. It may be nil.
	Logger *slog.Logger
}

// Client is the [wire.Handler] of one server. All its callers share one session.
type Client struct {
	config Config
	// site is nil for a command.
	site    *site
	lastID  atomic.Int64
	targets sync.Map // operation name to *target
	// skipProbe is set once the server has met server/discover with silence.
	skipProbe atomic.Bool

	// lifetime ends once the client is closed and its last call has returned.
	lifetime context.Context
	end      context.CancelFunc
	tasks    sync.WaitGroup
	// notices holds a token for each message that is being sent in the background.
	notices chan struct{}

	mu       sync.Mutex
	latest   *setup
	restarts backoff
	running  int
	closed   bool
	// listeners are told when the server may offer something else.
	listeners map[*func()]bool
	// announced is told when the server itself says so.
	announced func()
}

// New checks the server's settings. It connects to nothing and starts nothing until it is used.
func New(config Config) (*Client, error) {
	config.Limits = cmp.Or(config.Limits, wire.DefaultLimits())
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	c := &Client{config: config, notices: make(chan struct{}, maxNotices), listeners: map[*func()]bool{}, announced: func() {}}
	if config.Command == nil {
		if config.Endpoint.Transport == nil {
			return nil, errors.New("an MCP server needs transport.url or a command")
		}
		var err error
		if c.site, err = newSite(&c.config); err != nil {
			return nil, err
		}
	}
	c.lifetime, c.end = context.WithCancel(context.Background())
	return c, nil
}

// Check asks the server for a sign of life, or fetches heartbeat.path if there is one.
func (c *Client) Check(ctx context.Context) error {
	return egress.Check(ctx, c.config.Endpoint.Heartbeat, func(ctx context.Context, path string) error {
		if path != "" && c.site != nil {
			return c.site.fetch(ctx, path)
		}
		s, err := c.session(ctx)
		if err != nil || c.site == nil && c.busy() {
			return err // Many commands do one thing at a time, and a working one is not a dead one.
		}
		end := egress.Leg(ctx, wire.LegHealth)
		if err = s.ping(ctx); turnedAway(err) {
			c.drop(s)
			_, err = c.session(ctx)
		}
		end(err)
		return err
	})
}

func (c *Client) busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.running > 0
}

// enter counts a call, which must leave, unless the client is closed.
func (c *Client) enter() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.running++
	}
	return !c.closed
}

func (c *Client) leave() {
	c.mu.Lock()
	c.running--
	last := c.closed && c.running == 0
	c.mu.Unlock()
	if last {
		c.stop()
	}
}

// spawn runs task in the background, and reports false if the client has stopped.
func (c *Client) spawn(task func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lifetime.Err() == nil {
		c.tasks.Go(task)
	}
	return c.lifetime.Err() == nil
}

// Close declines later calls, and ends the session or the command. If calls are running, the last of them does that.
func (c *Client) Close() {
	c.mu.Lock()
	idle := !c.closed && c.running == 0
	c.closed = true
	c.mu.Unlock()
	if idle {
		c.stop()
	}
}

func (c *Client) stop() {
	// The last call may have just been cancelled, which the server should hear.
	ctx, cancel := context.WithTimeout(c.lifetime, farewellTimeout)
	defer cancel()
	for range maxNotices {
		select {
		case c.notices <- struct{}{}:
		case <-ctx.Done():
		}
	}
	c.mu.Lock()
	c.end()
	c.mu.Unlock()
	c.tasks.Wait()
	if c.site != nil {
		c.site.Close()
	}
}

func withdrawn() *wire.Error { return wire.Unreachable("the endpoint has been withdrawn") }
