package balance

import (
	"sync/atomic"
	"time"
)

// Calls that come together cost less if they leave together, in one write. So an instance that is
// busy anyway takes them in runs, if it is so brisk that a few more calls in its queue delay none.
const (
	// briskCalls in a row must have taken less than briskCost each.
	briskCalls = 256
	briskCost  = 50 * time.Millisecond
	// runCalls is the longest run. An instance with less than half as many in flight takes none.
	runCalls = 8
)

// streak counts an instance's latest calls for as long as they were brisk.
type streak struct{ calls atomic.Int32 }

func (s *streak) record(cost time.Duration, failed bool) {
	if failed || cost >= briskCost {
		s.calls.Store(0)
	} else if s.calls.Load() < briskCalls {
		s.calls.Add(1)
	}
}

// standing is the instance's load, and its place among those with that load: the longest
// unused first or, in runs, the latest used.
func (i *Instance) standing() (load, place uint64) {
	load, place = uint64(i.busy.Load()), i.lastPick.Load()
	if load < runCalls/2 || i.streak.calls.Load() < briskCalls {
		return load, place
	}
	return max(runCalls/2, load-load%runCalls), ^place
}
