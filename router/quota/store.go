package quota

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/natefinch/atomic"
)

const (
	formatVersion = 1

	saveInterval = time.Second
	minSavePause = 10 * time.Millisecond
	// restRatio keeps urgent saves to a small part of the time.
	restRatio = 20
)

// Store keeps a ledger across restarts.
type Store interface {
	// Load returns what was last saved, or nil.
	Load() ([]byte, error)
	Save(data []byte) error
}

// File is the [Store] at a path.
type File string

// Load implements [Store].
func (f File) Load() ([]byte, error) {
	data, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// Save implements [Store]. A crash leaves the old content or the new.
func (f File) Save(data []byte) error { return atomic.WriteFile(string(f), bytes.NewReader(data)) }

type saved struct {
	Version  int            `json:"version"`
	Counters []savedCounter `json:"counters"`
	// Heir is the hub with which the share was left, and Token tells that bequest from earlier ones.
	Heir  string `json:"heir,omitempty"`
	Token string `json:"token,omitempty"`
}

type savedCounter struct {
	ID    counterID `json:"id"`
	Spent []booking `json:"spent"`
}

func parse(data []byte) (state saved, err error) {
	if err := json.Unmarshal(data, &state); err != nil && state.Version <= formatVersion {
		return state, fmt.Errorf("the file is damaged (%w); delete it, which refills this hub's share of every quota", err)
	}
	if state.Version != formatVersion {
		return state, fmt.Errorf("the file has format version %d, but this program reads version %d; run the release that wrote it", state.Version, formatVersion)
	}
	return state, nil
}

func write(store Store, state saved) error {
	data, err := json.Marshal(state)
	if err != nil {
		return err
	}
	return store.Save(data)
}

// shifted moves the state's times, in place, to a clock that is ahead by so much.
func (s saved) shifted(ahead instant) saved {
	for _, counted := range s.Counters {
		for i := range counted.Spent {
			counted.Spent[i].Due += ahead
		}
	}
	return s
}

func (l *Ledger) load() error {
	data, err := l.config.Store.Load()
	if err == nil && data != nil {
		l.bequest, err = parse(data)
	}
	if err != nil {
		return err
	}
	away := l.bequest.Heir != ""
	l.region.Store(&region{nodes: []string{l.config.Node}, away: away})
	if !away {
		l.adopt(l.bequest)
		l.bequest.Counters = nil
	}
	return nil
}

func (l *Ledger) adopt(state saved) {
	now := l.now()
	for _, counted := range state.Counters {
		if c := l.lock(counted.ID, true); c != nil {
			// A clock that was set back must not keep calls away for much more than a period.
			latest := now.add(c.id.period() + c.id.period()/50)
			for _, b := range counted.Spent {
				c.spent.book(booking{min(b.Due, latest), b.Calls})
			}
			c.mu.Unlock()
		}
	}
}

func (l *Ledger) state() saved {
	state := saved{Version: formatVersion}
	if l.bequest.Heir == "" {
		state.Token = l.bequest.Token
	}
	l.each(func(c *counter, _ instant) {
		if c.unsaved = 0; c.spent.total > 0 && c.id.lasting() {
			state.Counters = append(state.Counters, savedCounter{c.id, slices.Clone(c.spent.bookings)})
		}
	})
	return state
}

// save leaves the file alone while it says where the hub's share is.
func (l *Ledger) save() error {
	if l.region.Load().away {
		return nil
	}
	return write(l.config.Store, l.state())
}

// keepSaved saves changes every second, and sooner once a hundredth of some count is at stake.
func (l *Ledger) keepSaved() {
	var rest time.Duration
	for failing := false; l.pause(rest, nil); {
		select {
		case <-l.behind:
		case <-l.life.Done():
		}
		if !l.pause(saveInterval-rest, l.urgent) {
			return
		}
		began := time.Now()
		err := l.save()
		if err != nil {
			notify(l.behind)
			if !failing {
				l.config.Logger.Error("cannot save what was spent of quotas; until that works, a restart refills this hub's share", "error", err)
			}
		}
		failing, rest = err != nil, min(max(restRatio*time.Since(began), minSavePause), saveInterval)
	}
}
