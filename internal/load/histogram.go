package load

import (
	"math"
	"math/bits"
	"sync/atomic"
	"time"
)

// precision is how many bits of a duration a histogram keeps after the first, for an error below 0.4%.
const precision = 7

// histogram counts durations in fixed memory, however long a run is.
type histogram struct {
	buckets [(64 - precision) << precision]atomic.Int64
}

func (h *histogram) add(d time.Duration) {
	ns := uint64(max(d, 0))
	dropped := max(bits.Len64(ns)-precision-1, 0)
	h.buckets[dropped<<precision+int(ns>>dropped)].Add(1)
}

// middle is the duration that a bucket stands for.
func middle(bucket int) time.Duration {
	dropped := max(bucket>>precision-1, 0)
	return time.Duration(bucket-dropped<<precision)<<dropped + 1<<dropped/2
}

func (h *histogram) count() (total int) {
	for i := range h.buckets {
		total += int(h.buckets[i].Load())
	}
	return total
}

// quantile returns the least duration that a share q of all do not exceed, or zero if there are none.
func (h *histogram) quantile(q float64) time.Duration {
	left := int64(math.Ceil(q * float64(h.count())))
	for i := range h.buckets {
		if left -= h.buckets[i].Load(); left <= 0 {
			return middle(i)
		}
	}
	return 0
}
