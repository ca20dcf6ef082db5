package feed

import (
	"context"
	"slices"

	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/internal/watch"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// maxWatches bounds the watches of one owner, since each holds an index of the catalog.
const maxWatches = 16

// Watcher is someone who watches through this hub.
type Watcher struct {
	// Owner is what the limit on watches counts by, such as a connection.
	Owner   any
	Catalog Catalog
	// Viewer is asked for each list, since roles change and tokens are renewed.
	Viewer func() catalog.Viewer
}

// Watch passes the events that a watcher may see to emit, until ctx ends.
func (f *Feed) Watch(ctx context.Context, watcher Watcher, emit func(wire.CatalogEvent)) error {
	defer f.enter(watcher.Owner, -1)
	if f.enter(watcher.Owner, 1) > maxWatches {
		return wire.Refuse(wire.TooLarge, "one connection may hold %d watches; cancel one, or share it", maxWatches)
	}
	f.rouse()
	watch.Follow(ctx, &source{Feed: f, Watcher: watcher}, emit)
	return nil
}

func (f *Feed) enter(owner any, n int) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.watchers[owner] += n; f.watchers[owner] == 0 {
		delete(f.watchers, owner)
	}
	return f.watchers[owner]
}

// source is the federation's catalog as one watcher sees it.
type source struct {
	*Feed
	Watcher
	cursor   Cursor
	identity *registry.Identity
	// listed holds every region that was ever listed, so that one which has left is not missed.
	listed []string
}

func (s *source) Changes() (watch.Stale, <-chan struct{}) {
	stale, more := s.all.read(&s.cursor)
	identity := s.View().Identity(s.Viewer().Caller.NameIn(s.Region))
	if stale == nil || identity != s.identity {
		stale, s.identity = watch.Stale{s.Region: nil}, identity
		for _, region := range slices.Concat(s.Regions(), s.listed) {
			stale[region] = nil
		}
	}
	return stale, more
}

func (s *source) List(ctx context.Context, region string, services []string) (entries []wire.CatalogEntry, err error) {
	if !slices.Contains(s.listed, region) {
		s.listed = append(s.listed, region)
	}
	for query := (Query{Services: services}); ; {
		var page Page
		if region == s.Region {
			page = s.Page(s.Catalog, s.Viewer(), query)
		} else if slices.Contains(s.Regions(), region) {
			err = s.ask(ctx, region, MethodEntries, map[string]any{"viewer": s.Viewer(), "query": query}, &page)
		}
		if entries, query.From = append(entries, page.Entries...), page.Next; err != nil || query.From == "" {
			return entries, err
		}
	}
}
