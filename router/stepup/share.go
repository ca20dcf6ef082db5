package stepup

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
)

// MethodCounts is how a hub gives a sibling a [Report].
const MethodCounts = "reach.peer.risk"

const (
	// sharePause lets counts gather under load. After a quiet spell they go at once.
	sharePause = 25 * time.Millisecond
	maxReport  = 4096
)

// Report holds what one hub has seen since its last report.
type Report struct {
	Counts []Counts `json:"counts"`
}

// Counts are one caller's part of a report.
type Counts struct {
	Caller subject `json:"caller"`
	Passed int     `json:"passed,omitzero"`
	Held   int     `json:"held,omitzero"`
	Denied int     `json:"denied,omitzero"`
	// Usual gives the caller's history to a hub that is new or was away.
	Usual float64 `json:"usual,omitzero"`
}

// Share reports this hub's counts until ctx ends. A report that does not
// arrive is not repeated: what it says is stale within seconds.
func (r *Risk) Share(ctx context.Context, tellSiblings func(context.Context, Report)) {
	for {
		select {
		case <-r.news:
		case <-ctx.Done():
			return
		}
		for counts := range slices.Chunk(r.takeUnshared(), maxReport) {
			tellSiblings(ctx, Report{counts})
		}
		if !sleep.For(ctx, sharePause) {
			return
		}
	}
}

func (r *Risk) takeUnshared() (all []Counts) {
	for i := range r.shards {
		s := &r.shards[i]
		s.mu.Lock()
		all = slices.AppendSeq(all, maps.Values(s.unshared))
		clear(s.unshared)
		s.mu.Unlock()
	}
	return all
}

// Hear adds a sibling's counts to this hub's.
func (r *Risk) Hear(report Report) {
	for _, c := range report.Counts {
		s := r.shard(c.Caller.Name)
		s.mu.Lock()
		s.current(c.Caller, time.Now()).add(c)
		s.mu.Unlock()
	}
}
