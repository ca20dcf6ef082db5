package stepup

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
)

// history is how a hub keeps its records across a restart.
type history struct {
	Format  int           `json:"format"`
	Callers []savedRecord `json:"callers"`
}

type savedRecord struct {
	Caller subject `json:"caller"`
	Record record  `json:"record"`
}

// Save forgets the records that have faded away, and returns the rest for [Risk.Load].
func (r *Risk) Save() ([]byte, error) {
	saved := history{Format: format}
	for i := range r.shards {
		s := &r.shards[i]
		s.mu.Lock()
		now := time.Now()
		for who, known := range s.records {
			if known.fade(now); known.weight() < negligible {
				delete(s.records, who)
				delete(s.unshared, who)
			} else {
				saved.Callers = append(saved.Callers, savedRecord{who, *known})
			}
		}
		s.mu.Unlock()
	}
	return json.Marshal(saved)
}

// Load takes in what [Risk.Save] returned.
func (r *Risk) Load(data []byte) error {
	var saved history
	if err := decode(data, &saved); err != nil {
		return fmt.Errorf("reading the risk history: %w", err)
	}
	for _, c := range saved.Callers {
		s := r.shard(c.Caller.Name)
		s.mu.Lock()
		*s.current(c.Caller, time.Now()) = c.Record
		s.mu.Unlock()
	}
	return nil
}
