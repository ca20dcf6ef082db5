package gossip

import (
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"
)

const (
	maxOffers = 256

	// One source gets this long to deliver before all the others are asked.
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

// fetchLoop asks one source at a time, so a body normally crosses once.
func (n *Node) fetchLoop(region string, f *fetch) {
	for {
		held := n.store.get(region)
		source, ok := n.nextSource(region, f)
		if !ok {
			return
		}
		n.ask(source, region)
		patience := min(basePatience+time.Duration(len(held.raw))*patiencePerByte, maxPatience)
		if !n.tasks.pause(patience, f.delivered) {
			return
		}
		if n.store.get(region).stamp == held.stamp {
			for _, other := range n.otherSources(f) {
				n.ask(other, region)
			}
		}
	}
}

// nextSource takes any offer that is still news, or else ends the fetch.
func (n *Node) nextSource(region string, f *fetch) (netip.AddrPort, bool) {
	n.fetches.mu.Lock()
	defer n.fetches.mu.Unlock()
	// A delivery from before this round must not cut it short.
	f.delivered = newSignal()
	for source, s := range f.offers {
		delete(f.offers, source)
		if n.store.lacks(s) {
			return source, true
		}
	}
	delete(n.fetches.active, region)
	return netip.AddrPort{}, false
}

func (n *Node) otherSources(f *fetch) []netip.AddrPort {
	n.fetches.mu.Lock()
	defer n.fetches.mu.Unlock()
	defer clear(f.offers)
	return slices.Collect(maps.Keys(f.offers))
}

func (n *Node) ask(source netip.AddrPort, region string) {
	held := n.store.get(region).stamp
	held.Region = region
	n.tell(source, kindFetch, held)
}
