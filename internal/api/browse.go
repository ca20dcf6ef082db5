package api

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/agent-reach/reach/federation"
	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	peerList = "reach.peer.list"
	peerGet  = "reach.peer.get"

	// askTimeout is how long another hub has to answer a question.
	askTimeout = 3 * time.Second
)

func (s *Server) addBrowseMethods() {
	s.methods[wire.MethodList], s.peerMethods[peerList] = answer(list), answerRegion(listHere)
	s.methods[wire.MethodGet], s.peerMethods[peerGet] = answer(get), answerRegionIn(getHere)
	s.peerMethods[peerFigures] = sibling(experiences)
}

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
func answerRegion[Q, R any](f func(s *Server, v catalog.Viewer, query Q) (R, error)) peerMethod {
	return answerRegionIn(func(_ context.Context, s *Server, v catalog.Viewer, query Q) (R, error) { return f(s, v, query) })
}

// answerRegionIn is answerRegion for an answer that takes time, and so needs the question's context.
func answerRegionIn[Q, R any](f func(ctx context.Context, s *Server, v catalog.Viewer, query Q) (R, error)) peerMethod {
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

func listHere(s *Server, v catalog.Viewer, query wire.ListQuery) (wire.ServicePage, error) {
	return s.Catalog.List(v, query), nil
}

func getHere(ctx context.Context, s *Server, v catalog.Viewer, query wire.ServiceQuery) (wire.ServiceDetail, error) {
	detail, err := s.Catalog.Get(v, query)
	if err == nil && len(detail.Instances) > 0 {
		s.addFigures(ctx, &detail)
	}
	return detail, err
}

// list pages through this region and then the others. Its cursor is REGION/SERVICE.
func list(ctx context.Context, s *session, query wire.ListQuery) (page wire.ServicePage, err error) {
	regions, err := s.regionsFor(query.Region)
	if err != nil {
		return page, err
	}
	if query.Cursor != "" {
		var region string
		region, query.Cursor, _ = strings.Cut(query.Cursor, "/")
		first := slices.Index(regions, region)
		if first < 0 {
			return page, wire.Refuse(wire.InvalidPayload, "the cursor is not one that this hub gave out; start again without it")
		}
		regions = regions[first:]
	}
	size := query.PageSize()
	for _, region := range regions {
		var part wire.ServicePage
		switch query.Limit = size - len(page.Services); {
		case query.Limit <= 0:
			page.NextCursor = region + "/"
			return page, nil
		case region == s.Region:
			part = s.Catalog.List(s.viewer(), query)
		default:
			if part, err = askRegion[wire.ServicePage](ctx, s, region, peerList, query); err != nil {
				page.Unreachable = append(page.Unreachable, region)
			}
		}
		page.Services, query.Cursor = append(page.Services, part.Services...), ""
		if part.NextCursor != "" {
			page.NextCursor = region + "/" + part.NextCursor
			break
		}
	}
	return page, nil
}

// get answers from the nearest region that has the service.
func get(ctx context.Context, s *session, query wire.ServiceQuery) (detail wire.ServiceDetail, err error) {
	err = wire.Refuse(wire.ServiceNotFound, "region %s has no service %q; `reach registry list` shows what there is", query.Region, query.Service)
	if query.Region == "" || query.Region == s.Region {
		detail, err = getHere(ctx, s.Server, s.viewer(), query)
	}
	for _, region := range s.Federation.Offering(query.Service, "") {
		if errors.Is(err, wire.ServiceNotFound) && (query.Region == "" || query.Region == region) {
			detail, err = askRegion[wire.ServiceDetail](ctx, s, region, peerGet, query)
		}
	}
	return detail, err
}
