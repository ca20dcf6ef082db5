// Package reach calls and provides services through Agent-Reach.
//
// A [Client] holds one connection to a region's hubs. It moves to another hub
// when it has to, renews its credentials and registers its services again.
// [Client.Invoke] makes a call, and [Client.Provide] offers Go functions as a service.
// [Client.List], [Client.Search] and [Client.Watch] read the catalog, and
// [Client.Tools] hands it to a model.
//
// Payloads and responses are encoded by the rules of encoding/json/v2, in
// which a member's name must match its field's tag exactly. [JSON] and
// json.RawMessage pass byte for byte, and a number decoded into an interface is
// a json.Number, so that it keeps every digit.
package reach

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/uplink"
)

const defaultDrainTimeout = 5 * time.Minute

// Options say who a client is and where it connects. The zero value takes
// both from the environment, or from `reach dev`.
type Options struct {
	// Creds is a credentials folder. With neither it nor TokenFile, the client uses
	// REACH_CREDS, else REACH_TOKEN_FILE, else the identity of `reach dev`.
	Creds string
	// TokenFile is a token with the rest of its credentials beside it.
	TokenFile string
	// Hubs are tried in order, each as host:port or a URL. The default is
	// REACH_HUB_ADDR, else any of the hubs that the credentials name.
	Hubs []string
	// Logger hears of lost connections, failed registrations and panics. The default is [slog.Default].
	Logger *slog.Logger
	// DrainTimeout bounds [Client.Shutdown]. The default is five minutes.
	DrainTimeout time.Duration
}

func (o *Options) credentials() (*creds.Credentials, error) {
	switch {
	case o.TokenFile == "":
		return creds.Find(o.Creds)
	case o.Creds == "":
		return creds.LoadTokenFile(o.TokenFile)
	default:
		return nil, errors.New("both Creds and TokenFile are set; give one of them")
	}
}

// Client is one identity's connection to Agent-Reach. It is safe for
// concurrent use, and one is enough for a process.
type Client struct {
	link         *uplink.Link
	log          *slog.Logger
	drainTimeout time.Duration
}

// Connect returns a connected client, or says why no hub took it. The context
// bounds only the connecting.
func Connect(ctx context.Context, options Options) (*Client, error) {
	c, err := New(options)
	if err != nil {
		return nil, err
	}
	if err := c.link.Ready(ctx); err != nil {
		c.link.Close()
		return nil, withCause(ctx, err)
	}
	return c, nil
}

// New returns a client at once, which connects whenever a hub appears. Calls wait for that.
func New(options Options) (*Client, error) {
	credentials, err := options.credentials()
	if err != nil {
		return nil, err
	}
	if len(options.Hubs) == 0 {
		options.Hubs = []string{os.Getenv("REACH_HUB_ADDR")}
	}
	c := &Client{log: cmp.Or(options.Logger, slog.Default()), drainTimeout: cmp.Or(options.DrainTimeout, defaultDrainTimeout)}
	if c.link, err = uplink.New(uplink.Config{Credentials: credentials, Hubs: options.Hubs, Logger: c.log}); err != nil {
		return nil, err
	}
	return c, nil
}

// Hello says who the client is and which hub it last connected to. It is empty before the first.
func (c *Client) Hello() Hello { return c.link.Hello() }

// Run serves until ctx ends or the process gets SIGINT or SIGTERM, and then
// does [Client.Shutdown]. A second signal ends the process as usual.
func (c *Client) Run(ctx context.Context) error {
	signalled, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	select {
	case <-signalled.Done():
	case <-c.link.Done():
	}
	stop()
	return c.Shutdown(context.WithoutCancel(ctx))
}

// Shutdown takes no new calls, lets the running ones finish and closes the
// client. Handlers can still make calls meanwhile. When ctx ends or
// [Options.DrainTimeout] has passed, it cancels what is left and returns an error.
func (c *Client) Shutdown(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, c.drainTimeout)
	defer cancel()
	return c.link.Shutdown(ctx)
}

// Close cancels all calls and waits for the handlers to return, so a handler
// must not call it. It implements [io.Closer], and never fails.
func (c *Client) Close() error {
	c.link.Close()
	return nil
}
