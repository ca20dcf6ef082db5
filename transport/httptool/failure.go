package httptool

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	// excerptBytes is how much of a failure's body is read.
	excerptBytes = 8 << 10
	// excerptTime keeps a body that never ends from holding up a status that is known.
	excerptTime = time.Second
)

var errBadHeader = fmt.Errorf("the answer's header is cut short, not HTTP, or over %d bytes", headerBytes)

// statusError classifies an answer that is not a success.
func (x *exchange) statusError() *wire.Error {
	status, retryAfter := x.response.StatusCode(), string(x.response.Header.Peek("Retry-After"))
	return egress.StatusError("HTTP", status, retryAfter, x.redact(x.readExcerpt()), x.tool.config.Limits)
}

// readExcerpt returns as much of the body's start as comes quickly.
func (x *exchange) readExcerpt() []byte {
	if !x.clock.Limited() || x.clock.Left() > excerptTime {
		_ = x.conn.SetReadDeadline(time.Now().Add(excerptTime))
	}
	body, err := x.decodedBody()
	if err != nil {
		return nil
	}
	excerpt, _ := readUpTo(body, excerptBytes, x.response.Header.ContentLength())
	return excerpt
}

// redact blanks the request's credentials, which some servers quote when they refuse them.
func (x *exchange) redact(text []byte) []byte {
	return x.tool.base.redactor.Failure(x.proof.Redactor.Failure(text))
}

func (x *exchange) expired() bool { return x.clock.Limited() && x.clock.Left() <= 0 }

// notSent classifies a failure from before the request's first byte.
func (x *exchange) notSent(err error) *wire.Error {
	e := wire.Classify(err)
	if e.Reason == wire.Timeout && x.expired() {
		e = x.clock.Expired()
	}
	e.Executed = wire.No
	return e
}

// broken classifies a failure of the connection while the request may be running.
func (x *exchange) broken(ctx context.Context, err error) *wire.Error {
	switch {
	case x.expired():
		return x.clock.Expired()
	case ctx.Err() != nil:
		return wire.Classify(ctx.Err())
	default:
		return wire.Fail(wire.AllAgentsFailed, wire.Unknown,
			"the connection to the endpoint broke before its answer was complete: %v", egress.WithoutAddresses(err))
	}
}

// certificateRefused recognises a failed handshake that TLS 1.3 shows the
// client only at its first read.
func certificateRefused(err error) bool {
	remote, ok := errors.AsType[*net.OpError](err)
	// Bad, unsupported, revoked, expired and unknown certificate; unknown CA; certificate required.
	alerts := []tls.AlertError{42, 43, 44, 45, 46, 48, 116}
	// crypto/tls gives a received alert an unexported type, which only prints like an AlertError.
	return ok && slices.ContainsFunc(alerts, func(alert tls.AlertError) bool { return alert.Error() == remote.Err.Error() })
}
