// Package finder keeps a hub's search index in step with the registry, and
// fetches the embeddings for it. It does nothing until the first search.
package finder

import (
	"context"
	"sync"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/registry/search"
)

// Finder searches one region's registry.
type Finder struct {
	view     func() *registry.View
	embedder *Embedder
	wake     chan struct{}

	// turn is held while index is in use. Taking turns also keeps searches to one core, and the rest for calls.
	turn  chan struct{}
	index *search.Index

	mu sync.Mutex
	// stale names the services that have changed since they were indexed. It is nil until the first search.
	stale map[string]struct{}
}

// New returns a finder. With a nil embedder it ranks by words alone.
func New(view func() *registry.View, embedder *Embedder) *Finder {
	return &Finder{view: view, embedder: embedder, wake: make(chan struct{}, 1), turn: make(chan struct{}, 1)}
}

// Notice is the registry's observer. It only notes names, and so never holds up the log.
func (f *Finder) Notice(change registry.Change) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stale == nil || len(change.Services) == 0 {
		return
	}
	for _, name := range change.Services {
		f.stale[name] = struct{}{}
	}
	f.nudge()
}

func (f *Finder) nudge() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// Search ranks all that was registered before it began. It supplies the query's vector.
func (f *Finder) Search(ctx context.Context, query search.Query) (matches []search.Match, err error) {
	if f.embedder != nil {
		query.Vector = f.embedder.query(ctx, query.Text)
	}
	err = f.use(ctx, func(index *search.Index) { matches = index.Search(query) })
	return matches, err
}

// Run indexes changes and fetches their vectors until ctx ends.
func (f *Finder) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-f.wake:
		}
		if f.embedder != nil {
			f.embedAll(ctx)
		} else {
			_ = f.use(ctx, func(*search.Index) {}) // It fails only with ctx.
		}
	}
}

// use waits for its turn, and hands work the index brought up to date.
func (f *Finder) use(ctx context.Context, work func(*search.Index)) error {
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	f.mu.Lock()
	stale := f.stale
	f.stale = map[string]struct{}{}
	f.mu.Unlock()

	// The view is read after the names are taken, so a change is in the one or noted for next time.
	view := f.view()
	if f.index == nil {
		f.index = search.NewIndex()
		for service := range view.Services("") {
			f.index.Set(service.Name, service)
		}
		f.nudge()
	}
	for name := range stale {
		f.index.Set(name, view.Service(name))
	}
	work(f.index)
	return nil
}
