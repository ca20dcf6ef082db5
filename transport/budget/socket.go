package budget

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/transport/quick"
	"github.com/agent-reach/reach/transport/wire"
)

// Listener counts the connections of a TCP listener: as unauthenticated at
// first, and from [Enter] as an identity's. Its server needs [ConnContext].
func (b *Budget) Listener(tcp net.Listener) net.Listener { return listener{tcp, b} }

type listener struct {
	net.Listener
	budget *Budget
}

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	s := &socket{Conn: quick.New(conn.(*net.TCPConn)), budget: l.budget}
	l.budget.lobby.enter(s)
	return s, nil
}

type socket struct {
	*quick.Conn
	budget  *Budget
	place   *list.Element
	entered time.Time

	mu      sync.Mutex // orders changes of account
	account atomic.Pointer[Account]
	closed  bool
}

func (s *socket) Close() error {
	s.mu.Lock()
	s.closed = true
	s.assign(nil)
	s.mu.Unlock()
	return s.Conn.Close()
}

// assign needs mu.
func (s *socket) assign(a *Account) {
	if previous := s.account.Swap(a); previous != nil {
		previous.Disconnect()
	} else {
		s.budget.lobby.leave(s, a != nil)
	}
}

type socketKey struct{}

// ConnContext is for [net/http.Server.ConnContext].
func ConnContext(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return context.WithValue(ctx, socketKey{}, conn)
}

// Enter returns the account of an identity that has authenticated the request
// with this context, and counts the request's socket as its connection. A
// socket that a proxy uses for several identities counts for the latest.
// The account is nil unless the socket came from [Budget.Listener].
func Enter(ctx context.Context, identity Identity, isAdmin func() bool) (*Account, *wire.Error) {
	s, counted := ctx.Value(socketKey{}).(*socket)
	if !counted {
		return nil, nil
	}
	if a := s.account.Load(); a != nil && a.identity == identity {
		return a, nil
	}
	a := s.budget.Account(identity)
	a.admin.Store(isAdmin())
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return a, nil
	}
	if refusal := a.Connect(); refusal != nil {
		return nil, refusal
	}
	s.assign(a)
	return a, nil
}
