// Package mirror keeps a copy of the catalog as one identity sees it, and
// answers lists and watches from it, whether or not a hub is in reach.
package mirror

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	firstRetry   = 250 * time.Millisecond
	longestRetry = 30 * time.Second
)

// Hub is the connection that a mirror follows.
type Hub interface {
	// Ready waits for a connection, and fails once each hub has been tried in vain.
	Ready(ctx context.Context) error
	Stream(ctx context.Context, method string, params, result any, progress wire.Progress) error
}

// Mirror is the copy. It is safe for concurrent use.
type Mirror struct {
	hurry chan struct{}
	// following makes a new connection wait until its predecessor can report no more.
	following sync.Mutex

	mu sync.Mutex
	// shown is nil until a first list is complete.
	shown *catalog
	// staleSince is when the watch that filled shown ended, or zero while it runs.
	staleSince time.Time
	changed    chan struct{}
}

// catalog is what one watch has reported.
type catalog struct {
	entries     map[wire.CatalogKey]wire.CatalogEntry
	unreachable map[string]bool
	// ordered caches the entries in the order of a list.
	ordered []wire.CatalogEntry
}

// New returns an empty mirror.
func New() *Mirror {
	return &Mirror{hurry: make(chan struct{}, 1), changed: make(chan struct{})}
}

// Follow keeps the mirror equal to the hub's catalog until ctx ends.
func (m *Mirror) Follow(ctx context.Context, hub Hub) {
	m.following.Lock()
	defer m.following.Unlock()
	for pause := firstRetry; ctx.Err() == nil; pause = min(2*pause, longestRetry) {
		if hub.Ready(ctx) == nil && m.followOnce(ctx, hub) {
			pause = firstRetry
		}
		sleep.Unless(ctx, pause, m.hurry)
	}
}

// Hurry tells a mirror that is waiting to try again that a hub is in reach.
func (m *Mirror) Hurry() {
	select {
	case m.hurry <- struct{}{}:
	default:
	}
}

// followOnce reports whether the watch lasted until its first list was complete.
func (m *Mirror) followOnce(ctx context.Context, hub Hub) (synced bool) {
	c := &catalog{entries: map[wire.CatalogKey]wire.CatalogEntry{}, unreachable: map[string]bool{}}
	// However the watch ends, the next step is another.
	_ = hub.Stream(ctx, wire.MethodWatch, nil, nil, wire.ProgressFunc(func(data jsontext.Value) {
		var event wire.CatalogEvent
		if json.Unmarshal(data, &event) == nil {
			m.apply(c, &event)
		}
	}))
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.shown == c {
		m.staleSince = time.Now()
	}
	return m.shown == c
}

func (m *Mirror) apply(c *catalog, event *wire.CatalogEvent) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range event.Removed {
		delete(c.entries, key)
	}
	for _, entry := range slices.Concat(event.Added, event.Changed) {
		c.entries[entry.Key()] = entry
	}
	for _, region := range event.Unreachable {
		c.unreachable[region] = true
	}
	for _, region := range event.Reachable {
		delete(c.unreachable, region)
	}
	c.ordered = nil
	if event.Synced {
		m.shown, m.staleSince = c, time.Time{}
	}
	if m.shown == c {
		close(m.changed)
		m.changed = make(chan struct{})
	}
}

// snapshot is the mirror at one moment. It never changes.
type snapshot struct {
	filled      bool
	entries     []wire.CatalogEntry
	unreachable []string
	staleSince  time.Time
	changed     <-chan struct{}
}

func (m *Mirror) snapshot() snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := m.shown
	if c == nil {
		return snapshot{changed: m.changed}
	}
	if c.ordered == nil {
		c.ordered = slices.SortedFunc(maps.Values(c.entries), func(a, b wire.CatalogEntry) int {
			return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Region, b.Region), cmp.Compare(a.Version, b.Version))
		})
	}
	return snapshot{filled: true, entries: c.ordered, unreachable: slices.Sorted(maps.Keys(c.unreachable)), staleSince: m.staleSince, changed: m.changed}
}
