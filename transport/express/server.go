// Package express serves the plain requests of a kept-alive HTTP/1.1 connection
// with less work than net/http does: it parses a repeated head once, reuses its
// buffers, and watches for a disconnect only when an answer takes a while.
//
// net/http accepts every connection and parses every new head. A connection is
// taken from it at its first plain POST, and goes back for good at the first
// request that is not plain: a chunked body, an upgrade, anything malformed.
//
// Handlers must neither change a request nor keep it, since the next may be the
// same value. Its context lasts as long as the connection. They set their own Content-Type.
package express

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
)

// Server is an [http.Server] that takes the short way where it can. Of the
// timeouts, only ReadHeaderTimeout and IdleTimeout apply there.
type Server struct {
	*http.Server
	handler http.Handler

	draining, closed context.Context
	drain, close     context.CancelFunc

	// serving counts the requests under way on taken connections.
	serving atomic.Int32

	mu    sync.Mutex
	taken int
	// drained is closed once the server drains and no connection is taken.
	drained chan struct{}
}

// Wrap takes over server, which has a Handler and has not started.
func Wrap(server *http.Server) *Server {
	s := &Server{Server: server, handler: server.Handler, drained: make(chan struct{})}
	s.closed, s.close = context.WithCancel(context.Background())
	s.draining, s.drain = context.WithCancel(context.Background())
	server.Handler, server.ConnContext = http.HandlerFunc(s.serve), markingReturned(server.ConnContext)
	return s
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if back, ok := r.Context().Value(returnedKey{}).(*resumed); ok {
		r.TLS = back.security
		s.handler.ServeHTTP(returnedWriter{w, back}, r)
		return
	}
	if r.Method != http.MethodPost || !isPlain(r) || !s.take() {
		s.handler.ServeHTTP(w, r)
		return
	}
	defer s.release()
	socket, buffers, err := http.NewResponseController(w).Hijack()
	if err != nil {
		s.handler.ServeHTTP(w, r)
		return
	}
	newConn(s, socket, buffers, r).run()
}

func (s *Server) take() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draining.Err() != nil {
		return false
	}
	s.taken++
	return true
}

func (s *Server) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken--; s.taken == 0 && s.draining.Err() != nil {
		close(s.drained)
	}
}

func (s *Server) beginDrain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.taken == 0 && s.draining.Err() == nil {
		close(s.drained)
	}
	s.drain()
}

// Shutdown is [http.Server.Shutdown], for the taken connections too.
func (s *Server) Shutdown(ctx context.Context) error {
	s.beginDrain()
	if err := s.Server.Shutdown(ctx); err != nil {
		return err
	}
	select {
	case <-s.drained:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close is [http.Server.Close], for the taken connections too.
func (s *Server) Close() error {
	s.beginDrain()
	s.close()
	return s.Server.Close()
}
