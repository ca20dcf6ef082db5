package api

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/agent-reach/reach/federation"
	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

// askTimeout is how long another hub has to answer a question.
const askTimeout = 3 * time.Second

// asked is a client's question as one hub puts it to another region.
type asked[Q any] struct {
	Viewer catalog.Viewer `json:"viewer"`
	Query  Q              `json:"query"`
}

func (s *session) viewer() catalog.Viewer {
	return catalog.Viewer{Caller: s.caller.Load(), Admin: s.hasRole(registry.RoleAdmin)}
}

// regionsFor returns the region that a query names, or with no name all of them, this one first.
func (s *Server) regionsFor(name string) ([]string, error) {
	regions := append([]string{s.Region}, s.Federation.Names()...)
	switch {
	case name == "":
		return regions, nil
	case slices.Contains(regions, name):
		return []string{name}, nil
	default:
		return nil, wire.Refuse(wire.ServiceNotFound, "there is no region %q; the regions are %s", name, strings.Join(regions, ", "))
	}
}

// askRegion puts the session's question to another region.
func askRegion[R, Q any](ctx context.Context, s *session, region, method string, query Q) (R, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return federation.Ask[R](ctx, s.Federation, region, method, asked[Q]{s.viewer(), query})
}

// answerRegion makes the peer method that answers askRegion.
func answerRegion[Q, R any](f func(ctx context.Context, s *Server, v catalog.Viewer, query Q) (R, error)) peerMethod {
	return anyHub(func(ctx context.Context, s *Server, from peer.Hub, question asked[Q]) (result R, err error) {
		if err := s.checkVouched(from, question.Viewer.Caller); err != nil {
			return result, err
		}
		if err := s.Revocations.Settle(ctx, question.Viewer.Caller); err != nil {
			return result, err
		}
		question.Viewer.Abroad = true
		return f(ctx, s, question.Viewer, question.Query)
	})
}
