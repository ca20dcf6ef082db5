// Package federation is a hub's view of the other regions: what their
// summaries say they offer, which is nearest, the details asked of them, and
// the way a call gets there.
package federation

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/federation/gossip"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

// Federation knows the regions other than its own. Reads take no lock.
type Federation struct {
	home string
	mesh *peer.Mesh
	// forget is told of remote services whose details have been dropped.
	forget func(region string, services []string)
	// observers are told of each region that has a new summary.
	observers []func(region string)

	mu      sync.Mutex // orders writers
	regions atomic.Pointer[map[string]*region]
	// removed holds the last epoch of each removed region.
	removed map[string]uint64
}

// region is one summary, indexed.
type region struct {
	summary *gossip.Summary
	digests map[string]string
	// declaring maps each capability name to its services.
	declaring func() map[string][]string
	// details outlives the summary.
	details *details
}

// New returns the federation as seen from the region named home.
func New(home string, mesh *peer.Mesh, forget func(region string, services []string)) *Federation {
	f := &Federation{home: home, mesh: mesh, forget: forget}
	f.regions.Store(&map[string]*region{})
	return f
}

// Learn takes in another region's newer summary.
func (f *Federation) Learn(summary *gossip.Summary) {
	r := &region{summary: summary, digests: make(map[string]string, len(summary.Services)), details: new(details)}
	for _, service := range summary.Services {
		r.digests[service.Name] = service.Digest
	}
	r.declaring = sync.OnceValue(func() map[string][]string {
		index := map[string][]string{}
		for _, service := range summary.Services {
			for _, capability := range service.Capabilities {
				index[capability] = append(index[capability], service.Name)
			}
		}
		return index
	})
	addresses := map[string]string{}
	for _, hub := range summary.Hubs {
		addresses[hub.Node] = hub.Peer
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.isRemoved(summary) {
		return
	}
	f.mesh.SetPeers(summary.Region, addresses)
	regions := maps.Clone(*f.regions.Load())
	if old := regions[summary.Region]; old != nil {
		r.details = old.details
	}
	regions[summary.Region] = r
	f.regions.Store(&regions)
	f.announce(summary.Region, r.details.prune(r.digests))
}

func (f *Federation) announce(region string, dropped []string) {
	f.forget(region, dropped)
	for _, observer := range f.observers {
		observer(region)
	}
}

// Observe has observer called with the region of each new summary. It must not
// block. Add observers before the first [Federation.Learn].
func (f *Federation) Observe(observer func(region string)) {
	f.observers = append(f.observers, observer)
}

func (f *Federation) region(name string) *region { return (*f.regions.Load())[name] }

// Names lists the other regions in order of name.
func (f *Federation) Names() []string { return slices.Sorted(maps.Keys(*f.regions.Load())) }

// Summary returns another region's summary, or nil.
func (f *Federation) Summary(name string) *gossip.Summary {
	if r := f.region(name); r != nil {
		return r.summary
	}
	return nil
}

// services names those of the region that a call could mean.
func (r *region) services(service, capability string) []string {
	if service != "" {
		if _, offered := r.digests[service]; !offered {
			return nil
		}
		return []string{service}
	}
	names := slices.Clip(r.declaring()[capability])
	for name := range wire.ServicesIn(capability) {
		if _, offered := r.digests[name]; offered && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Offering lists the regions whose summaries name a service or capability, nearest first.
func (f *Federation) Offering(service, capability string) (names []string) {
	for name, r := range *f.regions.Load() {
		if len(r.services(service, capability)) > 0 {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(f.distance(a), f.distance(b)), cmp.Compare(a, b)) })
	return names
}

const unreachable = time.Duration(math.MaxInt64)

// distance is the shortest round trip to a healthy hub of the region.
func (f *Federation) distance(region string) time.Duration {
	shortest := unreachable
	for _, link := range f.mesh.Links(region) {
		if link.Healthy() {
			shortest = min(shortest, link.RTT())
		}
	}
	return shortest
}

// Reachable reports whether a hub of the region answers.
func (f *Federation) Reachable(region string) bool { return f.distance(region) != unreachable }

// ClockOffset is how far a hub's clock is ahead of this one's, or zero for an unknown hub.
func (f *Federation) ClockOffset(node string) time.Duration {
	if link := f.mesh.Link(f.home, node); link != nil {
		return link.ClockOffset()
	}
	for region := range *f.regions.Load() {
		if link := f.mesh.Link(region, node); link != nil {
			return link.ClockOffset()
		}
	}
	return 0
}
