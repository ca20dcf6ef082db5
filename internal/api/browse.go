package api

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	peerList = "reach.peer.list"
	peerGet  = "reach.peer.get"
)

func addBrowseMethods(t *table) {
	t.clients[wire.MethodList], t.hubs[peerList] = answer(list), answerRegion(listHere)
	t.clients[wire.MethodGet], t.hubs[peerGet] = answer(get), answerRegion(getHere)
	t.hubs[peerFigures] = sibling(experiences)
}

func listHere(_ context.Context, s *Server, v catalog.Viewer, query wire.ListQuery) (wire.ServicePage, error) {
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
