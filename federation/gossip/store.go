package gossip

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// maxRegions bounds every table that is keyed by a name from the network.
const maxRegions = 256

// entry is a verified summary and the message that carries it. The zero entry
// means that none is held.
type entry struct {
	stamp    stamp
	summary  *Summary
	raw      []byte
	received time.Time
}

// store holds the newest summary of each region, this one's included.
type store struct {
	mu      sync.Mutex
	entries map[string]entry
	// removed holds the last epoch of each removed region.
	removed map[string]uint64
}

func (s *store) get(region string) entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.entries[region]
}

func (s *store) lacks(version stamp) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.buried(version) && version.after(s.entries[version.Region].stamp)
}

// put reports false if there is no room for another region. Each region has
// one writer at a time, which has checked the version.
func (s *store) put(summary *Summary, raw []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.buried(summary.stamp()) { // It was removed while the body was being checked.
		return true
	}
	old, known := s.entries[summary.Region]
	if !known && len(s.entries) >= maxRegions {
		return false
	}
	e := entry{summary.stamp(), summary, raw, time.Now()}
	if e.stamp == old.stamp {
		e.received = old.received
	}
	s.entries[summary.Region] = e
	return true
}

func (s *store) all() []entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.entries))
}

func (s *store) stamps() []stamp {
	var stamps []stamp
	for _, e := range s.all() {
		stamps = append(stamps, e.stamp)
	}
	return stamps
}
