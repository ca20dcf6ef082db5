// Package feed is a hub's source for catalog watches. It finds out once, for
// all watchers, which services may have changed here and in other regions, so
// that each watcher lists only those. With no watcher it does nothing.
package feed

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/peer"
)

// inspectEvery is how often the feed looks at what announces no change: rules, and instances' states.
const inspectEvery = 200 * time.Millisecond

// Config is what a feed looks at.
type Config struct {
	Region    string
	View      func() *registry.View
	Policy    func() *policy.Policy
	Instances *balance.Directory
	// Regions names the other regions, and Links gives the ways to one.
	Regions func() []string
	Links   func(region string) []*peer.Link
}

// Feed is one hub's knowledge of what has changed.
type Feed struct {
	Config
	// all is for this hub's watchers, and exported for other regions.
	all, exported *journal
	census        census
	prompt        chan struct{}

	mu       sync.Mutex
	watchers map[any]int // by owner
	abroad   map[string]*remote

	inspecting sync.Mutex
	policy     *policy.Policy
	view       *registry.View
	visitors   []*registry.Identity
}

// New returns a feed. Give it the registry's changes, and [Feed.Run] it.
func New(config Config) *Feed {
	return &Feed{
		Config: config, all: newJournal(), exported: newJournal(), prompt: make(chan struct{}, 1),
		watchers: map[any]int{}, abroad: map[string]*remote{},
	}
}

// Follow takes in a change of the registry.
func (f *Feed) Follow(change registry.Change) {
	for _, name := range change.Services {
		f.census.forget(name)
		f.note(name, change.Before.Service(name).Exported() != nil || change.After.Service(name).Exported() != nil)
	}
	if change.IdentitiesChanged() {
		f.all.wake() // Each watcher looks at its own.
	}
}

func (f *Feed) note(service string, exported bool) {
	f.all.note(f.Region, service)
	if exported {
		f.exported.note(f.Region, service)
	}
}

// Run keeps the feed current until ctx ends.
func (f *Feed) Run(ctx context.Context) {
	var polls sync.WaitGroup
	defer polls.Wait()
	for {
		var again <-chan time.Time
		if f.watched() {
			f.inspect()
			for _, r := range f.duePolls() {
				polls.Go(func() { f.poll(ctx, r) })
			}
			again = time.After(inspectEvery)
		}
		select {
		case <-again:
		case <-f.prompt:
		case <-ctx.Done():
			return
		}
	}
}

func (f *Feed) rouse() {
	select {
	case f.prompt <- struct{}{}:
	default:
	}
}

func (f *Feed) watched() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.watchers) > 0
}

// inspect notes changes of the rules, of visitors' grants and of instances.
func (f *Feed) inspect() {
	f.inspecting.Lock()
	defer f.inspecting.Unlock()
	if now := f.Policy(); now != f.policy {
		f.policy = now
		f.note("", true)
	}
	if view := f.View(); view != f.view {
		var visitors []*registry.Identity
		for identity := range view.Identities("") {
			if strings.Contains(identity.Name, "@") {
				visitors = append(visitors, identity)
			}
		}
		if !slices.Equal(visitors, f.visitors) {
			f.exported.note(f.Region, "")
		}
		f.view, f.visitors = view, visitors
	}
	f.recount()
}
