// Package api is what a hub answers: it authenticates clients, holds their
// sessions, checks roles, and maps each method of clients and of other hubs to
// the part that does the work.
package api

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/wire"
)

// Server answers clients and other hubs. It starts closed: see [Server.Open].
type Server struct {
	Parts
	// Budget shares the hub's room among identities.
	Budget *budget.Budget

	methods *table

	open     atomic.Bool
	draining context.Context
	drain    context.CancelFunc

	mu          sync.Mutex
	connections map[*session]struct{}
}

// New returns a server.
func New(parts Parts) *Server {
	s := &Server{Parts: parts, methods: newTable(parts.Region), connections: map[*session]struct{}{}}
	s.Budget = budget.New(parts.Limits)
	s.draining, s.drain = context.WithCancel(context.Background())
	return s
}

// Open lets clients in. Until a hub has caught up with its region, it may
// lack a revocation or a rule.
func (s *Server) Open() { s.open.Store(true) }

// Ready says why the hub takes no new clients, or returns nil.
func (s *Server) Ready() *wire.Error {
	switch {
	case s.draining.Err() != nil:
		return wire.Decline("hub %s is shutting down; use another hub of region %s", s.Node, s.Region)
	case !s.open.Load():
		e := wire.Decline("hub %s has not yet caught up with a majority of region %s; start its other hubs, or use one of them", s.Node, s.Region)
		e.Reason = wire.NoQuorum
		return e
	default:
		return nil
	}
}

// Connections is the number of connected clients.
func (s *Server) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.connections)
}

func (s *Server) connected() []*session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.connections))
}
