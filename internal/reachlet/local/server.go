// Package local serves a reachlet's plain HTTP API to the programs beside it.
package local

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/internal/reachlet/config"
	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/express"
	"github.com/agent-reach/reach/transport/front"
	"github.com/agent-reach/reach/transport/mcpserver"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 10 * time.Minute
	headerBytes   = 64 << 10
)

// Backend does what local programs ask.
type Backend interface {
	wire.Handler
	wire.Methods
	// Register offers the configured services, and waits until the hub has them.
	Register(ctx context.Context) error
	Status() Status
}

// Status is the answer of /readyz.
type Status struct {
	Ready bool `json:"ready"`
	// Hub is connected, unreachable or draining.
	Hub string `json:"hub"`
	// Services maps each "NAME VERSION" to its state.
	Services map[string]string `json:"services"`
}

// Server is the local API.
type Server struct {
	backend  Backend
	access   atomic.Pointer[Access]
	gate     gate
	front    *front.Server
	mcp      *mcpserver.Server
	routes   *http.ServeMux
	listener net.Listener
	http     *express.Server
	running  sync.WaitGroup
}

// Listen takes the API's port. Requests wait until [Server.Serve].
func Listen(settings *config.Settings, backend Backend, log *slog.Logger) (*Server, error) {
	listener, err := net.Listen("tcp", settings.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; set listen to a free address", err)
	}
	s := &Server{backend: backend, listener: budget.New(settings.Limits).Listener(listener), routes: http.NewServeMux()}
	s.gate = gate{server: s, sockets: map[*rpc.Conn]struct{}{}}
	s.front = front.New(front.Config{Gate: &s.gate, Limits: settings.Limits, Logger: log})
	s.http = express.Wrap(&http.Server{
		Handler: http.HandlerFunc(s.route), ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: headerBytes,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn), ConnContext: budget.ConnContext,
	})
	for pattern, handler := range map[string]http.Handler{
		"/rpc":           s.front,
		"/ws":            s.front,
		"/route":         s.front,
		"POST /session":  s.withSecret(s.openSession),
		"POST /register": s.withSecret(s.register),
		"GET /healthz":   http.HandlerFunc(serveHealth),
		"GET /readyz":    http.HandlerFunc(s.serveReadiness),
	} {
		s.routes.Handle(pattern, handler)
	}
	s.mountMCP(settings.Limits)
	return s, nil
}

// Serve starts answering those whom access admits.
func (s *Server) Serve(access *Access) {
	s.SetAccess(access)
	s.running.Go(func() {
		if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			s.http.ErrorLog.Print("the local API has stopped: ", err)
		}
	})
}

// SetAccess holds for later requests. Open WebSockets stay.
func (s *Server) SetAccess(access *Access) { s.access.Store(access) }

// Addr is where the API listens.
func (s *Server) Addr() string { return s.listener.Addr().String() }

func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	if refusal := s.access.Load().checkOrigin(r); refusal != nil {
		refuse(w, refusal)
		return
	}
	s.routes.ServeHTTP(w, r)
}

// Shutdown takes no new requests, and waits until the running ones have been answered.
func (s *Server) Shutdown(ctx context.Context) error {
	err := s.http.Shutdown(ctx)
	for _, conn := range s.gate.openSockets() {
		if err == nil {
			err = conn.WaitIdle(ctx)
		}
	}
	return err
}

// Close ends every connection.
func (s *Server) Close() {
	_ = s.http.Close() // It can fail only to close the listener.
	s.running.Wait()
	_ = s.listener.Close() // Serve has closed it, if it ran.
	s.front.Close()
	s.mcp.Close()
}
