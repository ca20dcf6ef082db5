package reach

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/transport/wire"
)

// rewatchPause keeps a hub that ends every watch from being asked without rest.
const rewatchPause = 100 * time.Millisecond

// Watch reports the catalog, with Synced set on its last piece, and then each
// change, on the caller's goroutine. It outlasts any change of hub and reports
// what it missed. It returns when ctx ends, the client closes or a hub refuses it.
func (c *Client) Watch(ctx context.Context, report func(CatalogEvent)) error {
	w := &watcher{entries: map[CatalogKey]CatalogEntry{}, unreachable: map[string]bool{}}
	for {
		w.resume()
		err := c.Stream(ctx, wire.MethodWatch, nil, nil, func(data JSON) {
			var event CatalogEvent
			if err := decode(data, &event); err != nil {
				c.log.Error("a catalog event is unreadable", "error", err)
			} else if news := w.news(event); !reflect.ValueOf(news).IsZero() {
				report(news)
			}
		})
		// A watch that broke off, rather than being refused, has an unknown outcome.
		if err != nil && wire.Classify(err).Executed != ExecutedUnknown && !errors.Is(err, NoAvailableAgent) {
			return err
		}
		if !sleep.For(ctx, rewatchPause) {
			return withCause(ctx, wire.Classify(ctx.Err()))
		}
	}
}

// watcher joins the watches of one hub after another into one.
type watcher struct {
	// What has been reported.
	entries     map[CatalogKey]CatalogEntry
	unreachable map[string]bool
	synced      bool

	// What was reported before this watch began, and its first list has yet to confirm.
	staleEntries     map[CatalogKey]CatalogEntry
	staleUnreachable map[string]bool
}

func (w *watcher) resume() {
	w.staleEntries, w.staleUnreachable = maps.Clone(w.entries), maps.Clone(w.unreachable)
}

// news returns the part of an event that has not been reported.
func (w *watcher) news(event CatalogEvent) (news CatalogEvent) {
	for _, entry := range slices.Concat(event.Added, event.Changed) {
		if known, ok := w.entries[entry.Key()]; !ok {
			news.Added = append(news.Added, entry)
		} else if !reflect.DeepEqual(known, entry) {
			news.Changed = append(news.Changed, entry)
		}
		w.entries[entry.Key()] = entry
		delete(w.staleEntries, entry.Key())
	}
	for _, region := range event.Unreachable {
		if !w.unreachable[region] {
			news.Unreachable = append(news.Unreachable, region)
		}
		w.unreachable[region] = true
		delete(w.staleUnreachable, region)
	}
	news.Removed, news.Reachable = event.Removed, event.Reachable
	if event.Synced {
		news.Removed = slices.AppendSeq(news.Removed, maps.Keys(w.staleEntries))
		news.Reachable = slices.AppendSeq(news.Reachable, maps.Keys(w.staleUnreachable))
		news.Synced, w.synced = !w.synced, true
	}
	for _, key := range news.Removed {
		delete(w.entries, key)
		delete(w.staleEntries, key)
	}
	for _, region := range news.Reachable {
		delete(w.unreachable, region)
		delete(w.staleUnreachable, region)
	}
	return news
}
