package api

import (
	"context"
	"slices"

	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/internal/fanout"
	"github.com/agent-reach/reach/transport/wire"
)

const peerSearch = "reach.peer.search"

func addSearchMethods(t *table) {
	t.clients[wire.MethodSearch], t.hubs[peerSearch] = answer(searchRegions), answerRegion(searchHere)
}

func searchHere(_ context.Context, s *Server, v catalog.Viewer, query wire.SearchQuery) ([]wire.SearchHit, error) {
	if err := query.Check(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	return s.Catalog.Search(ctx, s.Finder, v, query)
}

// searchRegions asks every region at once. This one's hits come first among equals.
func searchRegions(ctx context.Context, s *session, query wire.SearchQuery) (result wire.SearchResult, err error) {
	if err := query.Check(); err != nil {
		return result, err
	}
	regions, err := s.regionsFor(query.Region)
	if err != nil {
		return result, err
	}
	hits, failures := fanout.Try(regions, func(region string) ([]wire.SearchHit, error) {
		if region == s.Region {
			return s.Catalog.Search(ctx, s.Finder, s.viewer(), query)
		}
		return askRegion[[]wire.SearchHit](ctx, s, region, peerSearch, query)
	})
	for i, failure := range failures {
		if failure != nil {
			result.Unreachable = append(result.Unreachable, regions[i])
		}
	}
	result.Hits = catalog.BestHits(slices.Concat(hits...), query.Limit)
	return result, ctx.Err()
}
