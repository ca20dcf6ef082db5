package egress

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/agent-reach/reach/transport/quick"
	"github.com/agent-reach/reach/transport/wire"
)

// Dial opens a connection outside the pool's count, as a health check needs
// when the pool is busy. The caller closes it.
func (p *Pool) Dial(ctx context.Context) (*Conn, error) {
	security, err := p.config.TLS()
	if err != nil {
		return nil, err
	}
	socket, err := p.config.Dialer.DialContext(ctx, "tcp", p.config.Address)
	if err != nil {
		return nil, NotConnected(ctx, "cannot connect to the endpoint", err)
	}
	if tcp, ok := socket.(*net.TCPConn); ok {
		socket = quick.New(tcp)
	}
	conn := &Conn{Conn: socket, socket: socket, security: security, peek: peeker(socket), opened: time.Now()}
	if security == nil {
		return conn, nil
	}
	secure := tls.Client(socket, security)
	handshake, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	end := Leg(ctx, wire.LegTLS)
	err = secure.HandshakeContext(handshake)
	if end(err); err != nil {
		conn.Abort()
		return nil, NotConnected(ctx, "the TLS handshake with the endpoint failed", err)
	}
	conn.Conn = secure
	return conn, nil
}

// WithDeadline is [context.WithDeadline], with the zero time for no deadline.
func WithDeadline(ctx context.Context, deadline time.Time) (context.Context, context.CancelFunc) {
	if deadline.IsZero() {
		return ctx, func() {}
	}
	return context.WithDeadline(ctx, deadline)
}

// NotConnected classifies a failure to connect, after which nothing was sent.
func NotConnected(ctx context.Context, what string, err error) *wire.Error {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return refusal
	}
	// A socket can notice the deadline just before its context does.
	if deadline, ok := ctx.Deadline(); ctx.Err() != nil || ok && !time.Now().Before(deadline) {
		return interrupted(cmp.Or(ctx.Err(), context.DeadlineExceeded))
	}
	return wire.Refuse(wire.AllAgentsFailed, "%s: %v", what, WithoutAddresses(err))
}

func interrupted(cause error) *wire.Error {
	e := wire.Classify(cause)
	e.Executed = wire.No
	return e
}

// WithoutAddresses returns the cause of a network error without the addresses
// of its two ends, which are not for callers to see.
func WithoutAddresses(err error) error {
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Err != nil {
		return network.Err
	}
	return err
}
