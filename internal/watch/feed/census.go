package feed

import (
	"slices"
	"sync"
	"time"

	"github.com/agent-reach/reach/router/balance"
)

// restFactor keeps recounts of a large catalog to a small share of a core.
const restFactor = 100

// census holds the instance counts that watchers were last given. An instance's
// state is derived when asked for, so only counting again shows a change.
type census struct {
	services sync.Map // name to []headcount
	// notBefore is guarded by Feed.inspecting.
	notBefore time.Time
}

type headcount struct {
	version           string
	instances, online int
}

func (c *census) forget(service string) { c.services.Delete(service) }

// count returns a service's counts, and notes it if they differ from the last.
// Lists take theirs from here, so that no watcher holds one that the feed never saw.
func (f *Feed) count(name string) (counts []headcount) {
	service := f.View().Service(name)
	if service == nil {
		f.census.forget(name)
		return nil
	}
	for _, version := range service.Versions {
		count := headcount{version: version.Definition.Version}
		count.instances, count.online = balance.Count(f.Instances.Of(name), count.version)
		counts = append(counts, count)
	}
	same := func(last any) bool { return slices.Equal(last.([]headcount), counts) }
	if last, known := f.census.services.Load(name); !known || !same(last) {
		if last, known = f.census.services.Swap(name, counts); known && !same(last) {
			f.note(name, service.Exported() != nil)
		}
	}
	return counts
}

func (f *Feed) recount() {
	began := time.Now()
	if began.Before(f.census.notBefore) {
		return
	}
	for name := range f.census.services.Range {
		f.count(name.(string))
	}
	f.census.notBefore = began.Add(min(restFactor*time.Since(began), 2*pollEvery))
}
