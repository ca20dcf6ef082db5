package balance

import (
	"math"
	"math/bits"
	"sync/atomic"
	"time"
)

const (
	// A latency bucket is a quarter of a doubling wide, from 64 µs to over an hour.
	bucketUnit  = 16 * time.Microsecond
	bucketCount = 108
	// window is how many calls a generation holds. The figures cover the last one or two.
	window = 1024
)

// Figures describe an instance's recent calls. Those of several hubs add up.
type Figures struct {
	Calls   uint32              `json:"calls"`
	Errors  uint32              `json:"errors"`
	Latency [bucketCount]uint32 `json:"latency"`
}

// Add counts other's calls too.
func (f *Figures) Add(other *Figures) {
	f.Calls, f.Errors = f.Calls+other.Calls, f.Errors+other.Errors
	for i, n := range other.Latency {
		f.Latency[i] += n
	}
}

// P95 is the time within which 95% of the calls ended, rounded up by at most a quarter.
func (f *Figures) P95() time.Duration {
	left := int(math.Ceil(0.95 * float64(f.Calls)))
	for bucket, n := range f.Latency {
		if left -= int(n); left <= 0 && n > 0 {
			return time.Duration(4+bucket%4+1) << (bucket / 4) * bucketUnit
		}
	}
	return 0
}

func bucketOf(cost time.Duration) int {
	units := max(uint64(max(cost, 0)/bucketUnit), 4)
	doublings := bits.Len64(units) - 3
	return min(4*doublings+int(units>>doublings)-4, bucketCount-1)
}

type generation struct {
	calls, errors atomic.Uint32
	latency       [bucketCount]atomic.Uint32
}

// history counts recent calls. An instance that is never called holds none.
type history struct {
	current, previous atomic.Pointer[generation]
}

func (h *history) record(cost time.Duration, failed bool) {
	g := h.current.Load()
	if g == nil {
		h.current.CompareAndSwap(nil, new(generation))
		g = h.current.Load()
	}
	g.latency[bucketOf(cost)].Add(1)
	if failed {
		g.errors.Add(1)
	}
	if g.calls.Add(1) == window {
		h.previous.Store(h.current.Swap(new(generation)))
	}
}

// Figures describes the instance's recent calls through this hub.
func (i *Instance) Figures() (f Figures) {
	for _, g := range []*generation{i.history.previous.Load(), i.history.current.Load()} {
		if g != nil {
			f.Calls, f.Errors = f.Calls+g.calls.Load(), f.Errors+g.errors.Load()
			for bucket := range g.latency {
				f.Latency[bucket] += g.latency[bucket].Load()
			}
		}
	}
	return f
}

// Observe counts an attempt that reached the instance, or failed to.
func (i *Instance) Observe(cost time.Duration, failed bool) {
	i.history.record(cost, failed)
	i.streak.record(cost, failed)
}
