package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/transport/quick"
)

// The first byte after the TLS handshake names the protocol and its version.
const (
	protocolRaft    byte = 1
	protocolControl byte = 2
	protocolLineage byte = 3
	// withLineage is set in that byte if a lineage follows.
	withLineage byte = 0x80
)

// network carries the protocols over one port. It is Raft's stream layer, in
// which the address of a member is its id: the host is looked up at each dial.
type network struct {
	cfg     Config
	ctx     context.Context
	tasks   *group
	quiet   *quietLog
	resolve func(id string) (address string, err error)

	// admitted stays false while a member with no data might owe votes or
	// entries from an earlier life. Until then Raft hears nothing.
	admitted  atomic.Bool
	raftConns chan net.Conn
	lineage   lineage

	mu    sync.Mutex
	conns map[net.Conn]struct{} // nil once closed
}

// serve accepts connections and gives those of the control protocol to control.
func (w *network) serve(control func(net.Conn)) {
	for {
		raw, err := w.cfg.Listener.Accept()
		if errors.Is(err, net.ErrClosed) || err != nil && !sleep.For(w.ctx, retryPause) {
			return
		}
		if err != nil {
			w.quiet.warn("cannot accept on the Raft port", "error", err)
			continue
		}
		conn := w.track(raw, tls.Server(quicken(raw), w.cfg.ServerTLS))
		w.tasks.spawn(func() { w.route(conn, control) })
	}
}

func (w *network) route(conn net.Conn, control func(net.Conn)) {
	_ = conn.SetDeadline(time.Now().Add(rpcTimeout))
	protocol, theirs, err := readGreeting(conn)
	_ = conn.SetDeadline(time.Time{})
	switch {
	case errors.Is(err, io.EOF): // a port probe
	case err != nil:
		w.quiet.warn("refused a connection to the Raft port", "from", conn.RemoteAddr().String(), "error", err)
	case protocol == protocolLineage:
		w.lineage.meet(theirs)
		w.lineage.answer(conn)
	case !w.lineage.meet(theirs):
	case protocol == protocolControl:
		control(conn)
	case protocol == protocolRaft && w.admitted.Load():
		select {
		case w.raftConns <- conn:
			return
		case <-w.ctx.Done():
		}
	}
	conn.Close()
}

func (w *network) dial(ctx context.Context, id string, protocol byte) (net.Conn, error) {
	address, err := w.resolve(id)
	if err != nil {
		return nil, err
	}
	ctx, cancel := within(ctx, w.ctx, rpcTimeout)
	defer cancel()
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	secure := tls.Client(quicken(raw), w.cfg.ClientTLS(id))
	conn := w.track(raw, secure)
	if err = secure.HandshakeContext(ctx); err == nil {
		_, err = conn.Write(w.lineage.greeting(protocol))
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// Dial implements raft.StreamLayer.
func (w *network) Dial(id raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	return w.dial(w.ctx, string(id), protocolRaft)
}

// Accept implements raft.StreamLayer.
func (w *network) Accept() (net.Conn, error) {
	select {
	case conn := <-w.raftConns:
		return conn, nil
	case <-w.ctx.Done():
		return nil, net.ErrClosed
	}
}

// Addr implements raft.StreamLayer.
func (w *network) Addr() net.Addr { return w.cfg.Listener.Addr() }

// ServerAddr implements raft.ServerAddressProvider.
func (*network) ServerAddr(id raft.ServerID) (raft.ServerAddress, error) {
	return raft.ServerAddress(id), nil
}

// Close drops the listener and every connection. It may be called again.
func (w *network) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.conns == nil {
		return nil
	}
	for raw := range w.conns {
		raw.Close()
	}
	w.conns = nil
	if w.cfg.Listener == nil { // a recovery
		return nil
	}
	return w.cfg.Listener.Close()
}

func (w *network) track(raw net.Conn, secure *tls.Conn) net.Conn {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.conns == nil {
		raw.Close()
	} else {
		w.conns[raw] = struct{}{}
	}
	return &trackedConn{Conn: secure, raw: raw, owner: w}
}

type trackedConn struct {
	net.Conn
	raw   net.Conn
	owner *network
}

// Close skips the TLS farewell, which can block on a frozen peer.
func (c *trackedConn) Close() error {
	c.owner.mu.Lock()
	defer c.owner.mu.Unlock()
	delete(c.owner.conns, c.raw)
	return c.raw.Close()
}

// quicken speeds up a TCP connection, and leaves any other that a listener yields as it is.
func quicken(raw net.Conn) net.Conn {
	if tcp, ok := raw.(*net.TCPConn); ok {
		return quick.New(tcp)
	}
	return raw
}
