package audit

import (
	"hash/maphash"
	"strings"
	"sync"
	"time"
)

const (
	floodWindow = time.Second
	// floodThreshold is how many like refusals in a window get a line each.
	floodThreshold = 100
	// floodKinds is how many kinds of refusal a window tells apart before it
	// ignores the service. At twice that it ignores the caller, then the status.
	floodKinds = 512
	anyName    = "*"
)

// flood turns runs of like refusals into counts.
type flood struct {
	seed maphash.Seed

	mu     sync.Mutex
	seen   map[uint64]int // by hash of kind, so that no caller's string is kept
	counts map[uint64]*Record
}

type refusalKind struct{ from, to, status string }

func newFlood() *flood {
	return &flood{seed: maphash.MakeSeed(), seen: map[uint64]int{}, counts: map[uint64]*Record{}}
}

// absorb reports whether r was counted in place of being written.
// With always set, it is counted even below the threshold.
func (f *flood) absorb(r *Record, always bool) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	kind, key := f.classify(r)
	f.seen[key]++
	if f.seen[key] <= floodThreshold && !always {
		return false
	}
	count := f.counts[key]
	if count == nil {
		count = &Record{
			Time:     time.Now(),
			From:     strings.Clone(clip(kind.from)),
			To:       strings.Clone(clip(kind.to)),
			Status:   strings.Clone(clip(kind.status)),
			Executed: "no",
		}
		f.counts[key] = count
	}
	count.count++
	return true
}

// classify returns the most exact kind for r that is tracked or still has room.
func (f *flood) classify(r *Record) (kind refusalKind, key uint64) {
	kinds := [...]refusalKind{
		{r.From, r.To, r.Status},
		{r.From, anyName, r.Status},
		{anyName, anyName, r.Status},
		{anyName, anyName, anyName},
	}
	for i := range kinds {
		kind = kinds[i]
		key = (maphash.String(f.seed, kind.from)*31+maphash.String(f.seed, kind.to))*31 + maphash.String(f.seed, kind.status)
		if f.seen[key] > 0 || len(f.seen) < (i+1)*floodKinds {
			break
		}
	}
	return kind, key
}

// endWindow appends a record for each count and starts afresh.
func (f *flood) endWindow(b, origin []byte) []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, count := range f.counts {
		b = appendRecord(b, count, origin)
	}
	clear(f.seen)
	clear(f.counts)
	return b
}
