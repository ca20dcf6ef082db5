package once

import (
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/btree"

	"github.com/agent-reach/reach/transport/wire"
)

// Name is the machine's name in the region's log.
const Name = "once"

// maxAliases is how many shared ids can lead to one entry.
const maxAliases = 16

// Machine is the state machine that holds a region's claims and outcomes.
type Machine struct {
	perCaller, perRegion usage

	mu sync.RWMutex
	contents
	// changed is closed and replaced by every change.
	changed chan struct{}
}

type contents struct {
	// index is that of the last command. For clock, see [Home.KeepTime].
	index uint64
	clock int64
	// entries are replaced, never changed, so that a snapshot can share them.
	entries *btree.Map[string, *entry]

	// The rest follows from the entries.
	aliases  map[string]*entry
	accounts map[string]usage
	total    usage
}

type entry struct {
	Name    string   `json:"name"`
	Aliases []string `json:"aliases,omitempty"`
	Caller  string   `json:"caller"`
	Payload string   `json:"payload"`
	Ticket  string   `json:"ticket"`
	// Due is when the run is no longer waited for.
	Due     int64 `json:"due"`
	Expires int64 `json:"expires"`
	// Executed is empty until the entry is settled.
	Executed wire.Executed `json:"executed,omitempty"`
	Sealed   []byte        `json:"sealed,omitempty"`
}

func (e *entry) settled() bool { return e.Executed != "" }

// lacks reports whether alias is yet to be added.
func (e *entry) lacks(alias string) bool {
	return alias != "" && len(e.Aliases) < maxAliases && !slices.Contains(e.Aliases, alias)
}

func newContents() contents {
	return contents{entries: new(btree.Map[string, *entry]), aliases: map[string]*entry{}, accounts: map[string]usage{}}
}

// NewMachine returns an empty machine.
func NewMachine() *Machine {
	return &Machine{
		perCaller: usage{callerEntries, callerBytes}, perRegion: usage{regionEntries, regionBytes},
		contents: newContents(), changed: make(chan struct{}),
	}
}

// Apply runs one command. An error means that it is not understood and the hub must stop.
func (m *Machine) Apply(index uint64, encoded []byte) ([]byte, error) {
	change, err := decodeCommand(encoded)
	if err != nil {
		return nil, fmt.Errorf("reading a command of the once ledger: %w", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.announce()
	m.index = index
	return json.Marshal(change.apply(m))
}

func (m *Machine) announce() {
	close(m.changed)
	m.changed = make(chan struct{})
}

// view is what one hub knows of a key.
type view struct {
	entry   *entry
	index   uint64
	clock   int64
	changed <-chan struct{}
}

func (m *Machine) view(c *claim) view {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return view{m.find(c), m.index, m.clock, m.changed}
}

func (s *contents) find(c *claim) *entry {
	if e := s.aliases[c.Alias]; e != nil {
		return e
	}
	e, _ := s.entries.Get(c.Name)
	return e
}

// heldBy returns the entry that ticket has claimed and not yet settled, or nil.
func (s *contents) heldBy(name, ticket string) *entry {
	if e, found := s.entries.Get(name); found && e.Ticket == ticket && !e.settled() {
		return e
	}
	return nil
}

func (s *contents) put(e *entry) {
	if old, replaced := s.entries.Set(e.Name, e); replaced {
		s.count(old, -1)
	}
	s.count(e, +1)
	for _, alias := range e.Aliases {
		s.aliases[alias] = e
	}
}

func (s *contents) remove(e *entry) {
	s.entries.Delete(e.Name)
	s.count(e, -1)
	for _, alias := range e.Aliases {
		delete(s.aliases, alias)
	}
}
