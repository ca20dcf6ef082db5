package finder

import (
	"context"
	"errors"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/registry/search"
)

const (
	largestBatch = 64
	batchTimeout = time.Minute
	firstPause   = 250 * time.Millisecond
	longestPause = time.Minute
)

// embedAll fetches vectors until every capability has one, or ctx ends.
func (f *Finder) embedAll(ctx context.Context) {
	size, pause := largestBatch, firstPause
	var texts []string
	var vectors []search.Vector
	for {
		err := f.use(ctx, func(index *search.Index) {
			for i, vector := range vectors {
				index.Learn(texts[i], vector)
			}
			texts = index.Unembedded(size)
		})
		if err != nil || len(texts) == 0 {
			return
		}
		vectors, err = f.embedder.fetch(ctx, texts, batchTimeout)
		if errors.Is(err, errInput) {
			// Either the endpoint takes fewer texts at once, or it will not take one of them.
			if len(texts) > 1 {
				size = len(texts) / 2
				continue
			}
			if _, err = f.embedder.fetch(ctx, []string{"ping"}, batchTimeout); err == nil {
				vectors, size = []search.Vector{{}}, largestBatch
			}
		}
		if f.embedder.report(ctx, err); err == nil {
			pause = firstPause
			continue
		}
		if !sleep.For(ctx, pause) {
			return
		}
		pause = min(2*pause, longestPause)
	}
}
