package catalog

import (
	"sync"

	"github.com/agent-reach/reach/transport/wire"
)

// The definitions that are on their way in may hold this many times limits.definition_bytes.
const (
	definitionsPerIdentity = 2
	definitionsPerHub      = 8
	// transferBytes is charged for each upload and fetch, so that their number is bounded too.
	transferBytes = 64 << 10
	// spareTransfers leaves room for that charge under a small limit.
	spareTransfers = 32
)

// budget counts the bytes of the uploads and fetches that are under way.
type budget struct {
	mu         sync.Mutex
	total      int
	byIdentity map[string]int
}

// transfer is what one upload or fetch has taken from the budget.
type transfer struct {
	budget   *budget
	identity string
	limit    int
	data     []byte
}

func (c *Catalog) startTransfer(caller *wire.Caller) (*transfer, error) {
	t := &transfer{budget: &c.incoming, identity: caller.NameIn(c.Region), limit: c.Limits.DefinitionBytes}
	return t, t.charge(transferBytes)
}

// Write keeps data if both the limit and the budget allow.
func (t *transfer) Write(data []byte) (int, error) {
	if len(t.data)+len(data) > t.limit {
		return 0, wire.DefinitionTooLarge(t.limit)
	}
	if err := t.charge(len(data)); err != nil {
		return 0, err
	}
	t.data = append(t.data, data...)
	return len(data), nil
}

func (t *transfer) charge(bytes int) error {
	b, share := t.budget, t.limit+spareTransfers*transferBytes
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.byIdentity[t.identity]+bytes > definitionsPerIdentity*share || b.total+bytes > definitionsPerHub*share {
		return wire.Refuse(wire.Overloaded, "too many large definitions are on their way to this hub (limits.definition_bytes); send them one after another")
	}
	if b.byIdentity == nil {
		b.byIdentity = map[string]int{}
	}
	b.total += bytes
	b.byIdentity[t.identity] += bytes
	return nil
}

// end gives back all that a started transfer took.
func (t *transfer) end() {
	b, bytes := t.budget, transferBytes+len(t.data)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.total -= bytes
	if b.byIdentity[t.identity] -= bytes; b.byIdentity[t.identity] == 0 {
		delete(b.byIdentity, t.identity)
	}
}
