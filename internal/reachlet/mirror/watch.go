package mirror

import (
	"context"
	"slices"

	"github.com/agent-reach/reach/internal/watch"
	"github.com/agent-reach/reach/transport/wire"
)

// Watch passes the mirror's entries to emit, and then its changes, until ctx
// ends. It outlasts the loss of a hub, and reports afterwards what was missed.
func (m *Mirror) Watch(ctx context.Context, emit func(wire.CatalogEvent)) {
	for s := m.snapshot(); !s.filled; s = m.snapshot() {
		select {
		case <-s.changed:
		case <-ctx.Done():
			return
		}
	}
	watch.Follow(ctx, &source{mirror: m, regions: watch.Stale{}}, emit)
}

// source shows a mirror to one watcher.
type source struct {
	mirror *Mirror
	now    snapshot
	// regions are all that the watcher has heard of, so that it hears of their end too.
	regions watch.Stale
}

func (s *source) Changes() (watch.Stale, <-chan struct{}) {
	s.now = s.mirror.snapshot()
	for i := range s.now.entries {
		s.regions.Add(s.now.entries[i].Region, "")
	}
	for _, region := range s.now.unreachable {
		s.regions.Add(region, "")
	}
	return s.regions, s.now.changed
}

func (s *source) List(_ context.Context, region string, _ []string) (entries []wire.CatalogEntry, err error) {
	if slices.Contains(s.now.unreachable, region) {
		return nil, wire.NoAvailableAgent
	}
	for _, entry := range s.now.entries {
		if entry.Region == region {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}
