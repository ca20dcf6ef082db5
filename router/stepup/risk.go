package stepup

import (
	"hash/maphash"
	"math"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// At most shardCount × shardSize callers have a record.
const (
	shardCount = 256
	shardSize  = 256
)

// Risk scores callers from 0 to 100. Each hub keeps the whole region's counts
// in memory, so no call waits for another hub: see [Risk.Share].
type Risk struct {
	seed   maphash.Seed
	shards [shardCount]shard
	// news signals that a shard has unshared counts.
	news chan struct{}
}

type shard struct {
	mu       sync.RWMutex
	records  map[subject]*record
	unshared map[subject]Counts
}

// subject is a caller without its token. A name that is issued anew starts anew.
type subject struct {
	Name       string `json:"name"`
	Region     string `json:"region"`
	Generation uint64 `json:"generation"`
}

func subjectOf(c *wire.Caller) subject { return subject{c.Name, c.Region, c.Generation} }

// NewRisk returns a scorer that knows nobody.
func NewRisk() *Risk {
	r := &Risk{seed: maphash.MakeSeed(), news: make(chan struct{}, 1)}
	for i := range r.shards {
		r.shards[i].records, r.shards[i].unshared = map[subject]*record{}, map[subject]Counts{}
	}
	return r
}

func (r *Risk) shard(name string) *shard { return &r.shards[maphash.String(r.seed, name)%shardCount] }

// Score returns a caller's score, and changes nothing.
func (r *Risk) Score(caller *wire.Caller) int {
	s := r.shard(caller.Name)
	s.mu.RLock()
	known := s.records[subjectOf(caller)]
	if known == nil {
		s.mu.RUnlock()
		return 0
	}
	current := *known
	s.mu.RUnlock()
	current.fade(time.Now())
	return current.score()
}

// Sensitive notes one sensitive call, and returns the score with it counted.
// The call becomes part of the caller's history only if that is below [HighRisk].
func (r *Risk) Sensitive(caller *wire.Caller) (score int) {
	r.note(caller, func(trial record) Counts {
		trial.Burst++
		if score = trial.score(); score >= HighRisk {
			return Counts{Held: 1}
		}
		return Counts{Passed: 1}
	})
	return score
}

// Denied notes that policy refused one of a caller's calls.
func (r *Risk) Denied(caller *wire.Caller) {
	r.note(caller, func(record) Counts { return Counts{Denied: 1} })
}

func (r *Risk) note(caller *wire.Caller, count func(before record) Counts) {
	who, s := subjectOf(caller), r.shard(caller.Name)
	s.mu.Lock()
	current := s.current(who, time.Now())
	c := count(*current)
	current.add(c)
	sum := s.unshared[who]
	s.unshared[who] = Counts{Caller: who, Passed: sum.Passed + c.Passed, Held: sum.Held + c.Held, Denied: sum.Denied + c.Denied, Usual: current.Usual}
	s.mu.Unlock()
	select {
	case r.news <- struct{}{}:
	default:
	}
}

// current returns a caller's record as of now, and makes one if need be.
func (s *shard) current(who subject, now time.Time) *record {
	r := s.records[who]
	if r == nil {
		if len(s.records) >= shardSize {
			s.forgetLightest(now)
		}
		r = new(record)
		s.records[who] = r
	}
	r.fade(now)
	return r
}

func (s *shard) forgetLightest(now time.Time) {
	lightest, least := subject{}, math.Inf(1)
	for who, r := range s.records {
		if r.fade(now); r.weight() < least {
			lightest, least = who, r.weight()
		}
	}
	delete(s.records, lightest)
	delete(s.unshared, lightest)
}
