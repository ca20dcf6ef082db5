package gossip

import (
	"net/netip"
	"sync"
	"time"

	"github.com/agent-reach/reach/internal/watchdog"
)

const (
	maxOffers = 256

	// One source gets this long to deliver before others are asked.
	basePatience    = 400 * time.Millisecond
	patiencePerByte = time.Microsecond
	maxPatience     = 2 * time.Second
)

// fetches tracks the regions for which a newer summary has been announced.
// An announced version is never recorded as fact: it earns its sender one
// request and is forgotten, so a false one cannot mask a true one.
type fetches struct {
	mu     sync.Mutex
	active map[string]*fetch // each has one goroutine, which removes it
}

type fetch struct {
	offers    map[netip.AddrPort]stamp // sources not yet asked
	delivered signal
}

func (fs *fetches) delivered(region string) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if f := fs.active[region]; f != nil {
		f.delivered.raise()
	}
}

func (n *Node) offered(from netip.AddrPort, s stamp) {
	// With the tables full, ask at once: dropping would let a flood hide a real offer.
	if n.wants(s) && !n.queueOffer(from, s) {
		n.ask(from, s.Region)
	}
}

func (n *Node) queueOffer(from netip.AddrPort, s stamp) bool {
	n.fetches.mu.Lock()
	defer n.fetches.mu.Unlock()
	f := n.fetches.active[s.Region]
	if f == nil {
		if len(n.fetches.active) >= maxRegions {
			return false
		}
		f = &fetch{offers: map[netip.AddrPort]stamp{}, delivered: newSignal()}
		n.fetches.active[s.Region] = f
		n.tasks.spawn(func() { n.fetchLoop(s.Region, f) })
	}
	if len(f.offers) >= maxOffers {
		return false
	}
	if s.after(f.offers[from]) {
		f.offers[from] = s
	}
	return true
}

// fetchLoop asks one source at a time, so a body normally crosses once. A late
// source is more often slow than gone, and asking all the others would only add
// to the load. So one more is asked, and then twice as many each time.
func (n *Node) fetchLoop(region string, f *fetch) {
	for asked := 0; ; {
		held := n.store.get(region)
		sources := n.nextSources(region, f, max(asked, 1))
		if len(sources) == 0 {
			return
		}
		for _, source := range sources {
			n.ask(source, region)
		}
		if !n.awaitBody(f, min(basePatience+time.Duration(len(held.raw))*patiencePerByte, maxPatience)) {
			return
		}
		if asked = min(asked+len(sources), maxOffers); n.store.get(region).stamp != held.stamp {
			asked = 0
		}
	}
}

// awaitBody does not hold this hub's own slowness against a source: neither the
// time that it was not running, nor the time that it takes to check a body.
func (n *Node) awaitBody(f *fetch, patience time.Duration) bool {
	late := newSignal()
	defer watchdog.Watch(patience, late.raise)()
	select {
	case <-f.delivered:
	case <-late:
	case <-n.tasks.ctx.Done():
	}
	n.opening.Lock()
	defer n.opening.Unlock()
	return n.tasks.ctx.Err() == nil
}

// nextSources takes up to count offers that are still news. With none left, it ends the fetch.
func (n *Node) nextSources(region string, f *fetch, count int) (sources []netip.AddrPort) {
	n.fetches.mu.Lock()
	defer n.fetches.mu.Unlock()
	// A delivery from before this round must not cut it short.
	f.delivered = newSignal()
	for source, s := range f.offers {
		if len(sources) == count {
			break
		}
		delete(f.offers, source)
		if n.store.lacks(s) {
			sources = append(sources, source)
		}
	}
	if len(sources) == 0 {
		delete(n.fetches.active, region)
	}
	return sources
}

func (n *Node) ask(source netip.AddrPort, region string) {
	held := n.store.get(region).stamp
	held.Region = region
	n.tell(source, kindFetch, held)
}
