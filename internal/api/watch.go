package api

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/internal/watch/feed"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

func addWatchMethods(t *table) {
	t.clients[wire.MethodWatch] = stream(watchCatalog)
	t.hubs[feed.MethodNews] = anyHub(catalogNews)
	t.hubs[feed.MethodEntries] = answerRegion(catalogEntries)
}

func watchCatalog(ctx context.Context, s *session, _ none, progress wire.Progress) error {
	// A WebSocket ends with its credentials. An HTTP request would outlast them.
	ctx, end := context.WithCancel(ctx)
	defer end()
	defer context.AfterFunc(s.standing, end)()
	if s.conn == nil {
		defer time.AfterFunc(untilExpired(s.proof.Expires), end).Stop()
	}
	err := s.Feed.Watch(ctx, feed.Watcher{Owner: s, Catalog: s.Catalog, Viewer: s.viewer}, func(event wire.CatalogEvent) {
		encoded, _ := json.Marshal(event) // Its text has been through JSON already.
		progress.Report(encoded)
	})
	if s.standing.Err() != nil {
		return s.revoked()
	}
	return err
}

func catalogNews(_ context.Context, s *Server, _ peer.Hub, since feed.Cursor) (feed.News, error) {
	return s.Feed.News(since), nil
}

func catalogEntries(_ context.Context, s *Server, v catalog.Viewer, query feed.Query) (feed.Page, error) {
	return s.Feed.Page(s.Catalog, v, query), nil
}
