// Package egress makes the connections that leave for providers' endpoints: a
// guard that checks each address as it is dialled, a pool per endpoint, and the
// credentials that go upstream and must not come back.
package egress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// connectTimeout bounds the making of one connection, however long its call may take.
const connectTimeout = 10 * time.Second

// Dialer connects on behalf of one endpoint. It never uses a proxy. The zero
// Dialer admits every host and refuses the addresses that no one may dial.
type Dialer struct {
	Guard Guard
	// Allow is asked at each dial and each reuse of a connection, so that a
	// withdrawn grant holds at once. It is nil for an operator's endpoint.
	Allow func(host string, port int) bool
}

// DialContext resolves address once and connects to a result that passes the
// guard. A refusal is a [*wire.Error] with the reason permission_denied.
func (d Dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := splitAddress(address)
	if err != nil {
		return nil, err
	}
	if refusal := d.Admit(host, port); refusal != nil {
		Leg(ctx, wire.LegGuard)(refusal)
		return nil, refusal
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	targets, err := d.Guard.targets(ctx, host, port)
	if err != nil {
		return nil, err
	}
	end := Leg(ctx, wire.LegConnect)
	conn, err := d.dialAny(ctx, network, targets)
	end(err)
	return conn, err
}

func (d Dialer) dialAny(ctx context.Context, network string, targets []netip.AddrPort) (net.Conn, error) {
	var first error
	for i, target := range targets {
		conn, err := d.dialShare(ctx, network, target, len(targets)-i)
		if err == nil {
			return conn, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

// dialShare spends one share of the time that is left, so that a silent
// address leaves some for the others.
func (d Dialer) dialShare(ctx context.Context, network string, target netip.AddrPort, shares int) (net.Conn, error) {
	if deadline, _ := ctx.Deadline(); shares > 1 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/time.Duration(shares))
		defer cancel()
	}
	if d.Guard.Dial != nil {
		return d.Guard.Dial(ctx, network, target.String())
	}
	return new(net.Dialer).DialContext(ctx, network, target.String())
}

// Admit refuses a host that is not granted now. Whoever keeps a connection asks before each use.
func (d Dialer) Admit(host string, port int) *wire.Error {
	if d.Allow == nil || d.Allow(host, port) {
		return nil
	}
	return wire.Refuse(wire.PermissionDenied, "the endpoint's host %s is not granted to the identity that registered it; "+
		"an admin grants it with --endpoint", net.JoinHostPort(host, strconv.Itoa(port)))
}

func splitAddress(address string) (host string, port int, err error) {
	host, digits, err := net.SplitHostPort(address)
	number, badPort := strconv.ParseUint(digits, 10, 16)
	if errors.Join(err, badPort) != nil {
		return "", 0, fmt.Errorf("%q is not an address; write host:port, with a port up to 65535", address)
	}
	return host, int(number), nil
}
