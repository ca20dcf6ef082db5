package watch_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-reach/reach/internal/watch"
	"github.com/agent-reach/reach/transport/wire"
)

// shop is a source with one region.
type shop struct {
	mu      sync.Mutex
	entries map[string]wire.CatalogEntry
	stale   watch.Stale
	more    chan struct{}
	down    bool
	listed  int
	events  []wire.CatalogEvent
}

func (s *shop) Changes() (watch.Stale, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stale := s.stale
	s.stale = watch.Stale{}
	return stale, s.more
}

func (s *shop) List(_ context.Context, _ string, services []string) (entries []wire.CatalogEntry, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down {
		return nil, errors.New("down")
	}
	if services == nil {
		services = slices.Sorted(maps.Keys(s.entries))
	}
	for _, name := range services {
		if entry, ok := s.entries[name]; ok {
			entries, s.listed = append(entries, entry), s.listed+1
		}
	}
	return entries, nil
}

func (s *shop) put(name string, online int) {
	s.entries[name] = wire.CatalogEntry{ServiceEntry: wire.ServiceEntry{Service: name, Version: "1", Region: "us", Online: online}}
}

// after makes a change, announces the services named, and returns the events of the next minute.
func (s *shop) after(change func(), services ...string) (events []wire.CatalogEvent) {
	s.mu.Lock()
	change()
	for _, name := range services {
		s.stale.Add("us", name)
	}
	s.mu.Unlock()
	if len(services) > 0 {
		s.more <- struct{}{}
	}
	time.Sleep(time.Minute) // on synctest's clock
	s.mu.Lock()
	defer s.mu.Unlock()
	events, s.events = s.events, nil
	return events
}

func TestFollowTellsTheListAndThenOnlyDifferences(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const services = 2000
		s := &shop{entries: map[string]wire.CatalogEntry{}, stale: watch.Stale{"us": nil}, more: make(chan struct{}, 1)}
		for i := range services {
			s.put(fmt.Sprint("s", i), 1)
		}
		go watch.Follow(t.Context(), s, func(event wire.CatalogEvent) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.events = append(s.events, event)
		})
		want := func(events []wire.CatalogEvent, added, changed, removed int) {
			t.Helper()
			for _, e := range events {
				added, changed, removed = added-len(e.Added), changed-len(e.Changed), removed-len(e.Removed)
			}
			if added != 0 || changed != 0 || removed != 0 {
				t.Fatalf("missing: %d added, %d changed, %d removed", added, changed, removed)
			}
		}

		events := s.after(func() {})
		if want(events, services, 0, 0); len(events) < 4 || !events[len(events)-1].Synced {
			t.Fatalf("%d events, want several pieces and then the mark", len(events))
		}
		events = s.after(func() { s.listed = 0; s.put("new", 1); s.put("s1", 0); delete(s.entries, "s2") }, "new", "s1", "s1", "s2", "s3")
		if want(events, 1, 1, 1); len(events) != 1 || s.listed != 3 {
			t.Fatalf("%d events from %d entries listed, want 1 from 3", len(events), s.listed)
		}
		if events = s.after(func() {}, ""); len(events) != 0 {
			t.Fatalf("nothing changed, but got %v", events)
		}
		events = s.after(func() { s.down = true }, "s1")
		if want(events, 0, 0, services); !slices.Equal(events[0].Unreachable, []string{"us"}) {
			t.Fatal("the region's loss was not told")
		}
		events = s.after(func() { s.down = false })
		if want(events, services, 0, 0); !slices.Equal(events[0].Reachable, []string{"us"}) {
			t.Fatal("the region's return was not told")
		}
	})
}
