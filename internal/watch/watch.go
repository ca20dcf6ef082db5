// Package watch turns any source of catalog lists into a stream of events: the
// whole list, a mark, and from then on only what differs.
package watch

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	// A watch rests after each round, in proportion to its work. Changes gather meanwhile.
	restFactor   = 4
	shortestRest = 50 * time.Millisecond
	longestRest  = time.Second
	// retryPause is how long a region that failed to list is left alone, unless the source names it.
	retryPause = 2 * time.Second
)

// Stale maps regions to those of their services that may have changed. Nil stands for all of them.
type Stale map[string][]string

// Add notes a service, or with an empty name the whole region.
func (s Stale) Add(region, service string) {
	switch names, noted := s[region]; {
	case service == "":
		s[region] = nil
	case !noted || names != nil:
		s[region] = append(names, service)
	}
}

// Source is a catalog as one viewer sees it. [Follow] uses it from one goroutine.
type Source interface {
	// Changes returns what may have changed since its last call, the first time
	// every region, and a channel that is ready when there may be more.
	Changes() (stale Stale, more <-chan struct{})
	// List returns a region's entries: those of the services named, or with nil all.
	// An error makes the region unreachable.
	List(ctx context.Context, region string, services []string) ([]wire.CatalogEntry, error)
}

// Follow passes source's events to emit until ctx ends. A slow emit loses
// nothing and queues nothing: it is given the net change when it is ready.
func Follow(ctx context.Context, source Source, emit func(wire.CatalogEvent)) {
	w := &watcher{source: source, out: pieces{emit: emit}, told: map[string]shelf{}, unreachable: map[string]bool{}}
	var retry <-chan time.Time
	for first, retrying := true, false; ; first = false {
		began := time.Now()
		stale, more := source.Changes()
		for region := range w.unreachable {
			if _, named := stale[region]; named || retrying {
				stale = with(stale, region)
			}
		}
		for _, region := range slices.Sorted(maps.Keys(stale)) {
			if w.refresh(ctx, region, stale[region]); ctx.Err() != nil {
				return
			}
		}
		if first {
			emit(wire.CatalogEvent{Synced: true})
		}
		if retry == nil && len(w.unreachable) > 0 {
			retry = time.After(retryPause)
		}
		rested := time.After(min(max(restFactor*time.Since(began), shortestRest), longestRest))
		select {
		case <-more:
			retrying = false
		case <-retry:
			retry, retrying = nil, true
		case <-ctx.Done():
			return
		}
		select {
		case <-rested:
		case <-ctx.Done():
			return
		}
	}
}

// with returns stale, which may be nil, with a whole region added.
func with(stale Stale, region string) Stale {
	all := Stale{}
	maps.Copy(all, stale)
	all[region] = nil
	return all
}
