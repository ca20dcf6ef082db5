package backup

import (
	"crypto/rand"
	"maps"
	"sync"
	"time"
)

// shelf holds the backups that are being fetched.
type shelf struct {
	// packing lets one unpacked state be in memory at a time.
	packing sync.Mutex

	mu    sync.Mutex
	files map[string]*shelved
}

type shelved struct {
	file []byte
	read time.Time
}

// put makes room by dropping the file that was read longest ago.
func (s *shelf) put(file []byte) (name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.files) == maxShelved {
		var stalest string
		for name, held := range s.files {
			if stalest == "" || held.read.Before(s.files[stalest].read) {
				stalest = name
			}
		}
		delete(s.files, stalest)
	}
	name = rand.Text()
	s.files[name] = &shelved{file, time.Now()}
	return name
}

func (s *shelf) sweep() {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.files, func(_ string, held *shelved) bool { return time.Since(held.read) > abandonedAfter })
}
