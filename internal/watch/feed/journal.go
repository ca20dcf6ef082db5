package feed

import (
	"crypto/rand"
	"slices"
	"sync"

	"github.com/agent-reach/reach/internal/watch"
)

// journalLength is how far a reader may fall behind before it must list everything again.
const journalLength = 1024

// Cursor is a place in one journal. The zero Cursor is in none.
type Cursor struct {
	Journal string `json:"journal"`
	Next    uint64 `json:"next"`
}

// journal holds the latest changes, so that noting one costs the same for any number of readers.
type journal struct {
	mu   sync.Mutex
	end  Cursor
	ring [journalLength]struct{ region, service string }
	more chan struct{}
}

func newJournal() *journal { return &journal{end: Cursor{Journal: rand.Text()}} }

// note records a change to a service, or with an empty name to a whole region.
func (j *journal) note(region, service string) {
	j.mu.Lock()
	slot := &j.ring[j.end.Next%journalLength]
	slot.region, slot.service = region, service
	j.end.Next++
	j.mu.Unlock()
	j.wake()
}

func (j *journal) wake() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.more != nil {
		close(j.more)
		j.more = nil
	}
}

// read returns the changes since cursor, or nil if they are not all known, and moves it to the end.
func (j *journal) read(cursor *Cursor) (stale watch.Stale, more <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if cursor.Journal == j.end.Journal && j.end.Next-cursor.Next <= journalLength {
		stale = watch.Stale{}
		for i := cursor.Next; i != j.end.Next; i++ {
			stale.Add(j.ring[i%journalLength].region, j.ring[i%journalLength].service)
		}
	}
	if *cursor = j.end; j.more == nil {
		j.more = make(chan struct{})
	}
	return stale, j.more
}

// News is what a hub tells another region about its exported services.
type News struct {
	Cursor Cursor `json:"cursor"`
	// All says that anything may have changed.
	All      bool     `json:"all,omitzero"`
	Services []string `json:"services,omitempty"`
}

// News answers another region's poll.
func (f *Feed) News(since Cursor) News {
	f.inspect()
	stale, _ := f.exported.read(&since)
	services, named := stale[f.Region]
	return News{Cursor: since, All: stale == nil || named && services == nil, Services: slices.Compact(slices.Sorted(slices.Values(services)))}
}
