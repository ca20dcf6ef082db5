package nats

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
	natsgo "github.com/nats-io/nats.go"
)

const (
	// connectTimeout is short, so that a silent server leaves time for the others of its cluster.
	connectTimeout = 3 * time.Second
	// writeTimeout is how long a server that has stopped reading can hold up calls.
	writeTimeout = 2 * time.Second
	pingInterval = 5 * time.Second
)

// Connections holds one connection for each server and login, for as long as
// a queue or a call uses it. The zero value is ready.
type Connections struct {
	mu   sync.Mutex
	open map[route]*connection
}

type route struct {
	address string
	login   egress.Login
}

// connection is one after another client of a server. A client never
// reconnects, so nothing that it had buffered is ever sent late.
type connection struct {
	route
	owner    *Connections
	users    int // guarded by owner.mu
	redactor *egress.Redactor
	dialling chan struct{} // holds a token during a dial
	client   atomic.Pointer[natsgo.Conn]
}

// hold returns the connection of a route, which the caller must release.
func (cs *Connections) hold(r route) *connection {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c := cs.open[r]
	if c == nil {
		if cs.open == nil {
			cs.open = map[route]*connection{}
		}
		c = &connection{route: r, owner: cs, redactor: egress.NewRedactor(r.login.Token, r.login.Password), dialling: make(chan struct{}, 1)}
		cs.open[r] = c
	}
	c.users++
	return c
}

func (c *connection) release() {
	c.owner.mu.Lock()
	c.users--
	unused := c.users == 0
	if unused {
		delete(c.owner.open, c.route)
	}
	c.owner.mu.Unlock()
	if client := c.client.Load(); unused && client != nil {
		client.Close()
	}
}

func (c *connection) live() *natsgo.Conn {
	if client := c.client.Load(); client != nil && client.IsConnected() {
		return client
	}
	return nil
}

// connect returns the client, and dials if there is none. Callers dial one at a time.
func (c *connection) connect(ctx context.Context, dialer egress.Dialer, credentials *egress.Credentials) (*natsgo.Conn, error) {
	if client := c.live(); client != nil {
		return client, nil
	}
	limited, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	err := context.DeadlineExceeded
	select {
	case c.dialling <- struct{}{}:
		defer func() { <-c.dialling }()
		if err = nil; c.live() == nil {
			err = c.dial(limited, dialer, credentials)
		}
	case <-limited.Done():
	}
	if err != nil {
		return nil, egress.NotConnected(ctx, "cannot connect to the NATS server", err)
	}
	return c.client.Load(), nil
}

func (c *connection) dial(ctx context.Context, dialer egress.Dialer, credentials *egress.Credentials) error {
	security, err := credentials.TLS()
	if err != nil {
		return err
	}
	socket, err := dialer.DialContext(ctx, "tcp", c.address)
	if err != nil {
		return err
	}
	options := []natsgo.Option{
		natsgo.Name("agent-reach"), natsgo.SetCustomDialer(dialled{socket}), natsgo.SkipHostLookup(), natsgo.NoReconnect(),
		natsgo.Timeout(connectTimeout), natsgo.FlusherTimeout(writeTimeout), natsgo.PingInterval(pingInterval),
		natsgo.Token(c.login.Token), natsgo.UserInfo(c.login.User, c.login.Password), natsgo.ErrorHandler(closeIfStalled),
	}
	if security != nil {
		security = security.Clone()
		security.NextProtos = nil
		options = append(options, natsgo.Secure(security))
	}
	endTLS, endLogin := egress.Leg(ctx, wire.LegTLS), egress.Leg(ctx, wire.LegLogin)
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	client, err := natsgo.Connect("nats://"+c.address, options...)
	if errors.Is(err, natsgo.ErrTLS) || errors.Is(err, natsgo.ErrSecureConnWanted) {
		endTLS(err)
	} else {
		endLogin(err)
	}
	if err == nil {
		c.client.Store(client)
		return nil
	}
	_ = socket.Close()
	if errors.Is(err, natsgo.ErrSecureConnWanted) {
		err = natsgo.ErrSecureConnWanted // The rest names the server.
	}
	return errors.New(string(c.redactor.Failure([]byte(egress.WithoutAddresses(err).Error()))))
}

// closeIfStalled ends a client whose write failed, since it may have left half a message behind.
func closeIfStalled(client *natsgo.Conn, _ *natsgo.Subscription, err error) {
	if _, ok := errors.AsType[*net.OpError](err); ok {
		client.Close()
	}
}

// dialled hands the client the socket that passed the guard, so that it dials nothing itself.
type dialled struct{ socket net.Conn }

func (d dialled) Dial(_, _ string) (net.Conn, error) { return d.socket, nil }
