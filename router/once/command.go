package once

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	// format is that of commands and snapshots.
	format = 1
	// voidSeconds is longer than a copy of a claim can be under way.
	voidSeconds = 60
	// voids is the account of released tickets, which no caller pays for.
	voids = ""
)

// command is one entry of the log. It holds one change.
type command struct {
	Format  int      `json:"format"`
	Claim   *claim   `json:"claim,omitzero"`
	Settle  *settle  `json:"settle,omitzero"`
	Release *release `json:"release,omitzero"`
	Tick    *tick    `json:"tick,omitzero"`
}

type change interface{ apply(m *Machine) Answer }

func decodeCommand(encoded []byte) (change, error) {
	var c command
	err := json.Unmarshal(encoded, &c, json.RejectUnknownMembers(true))
	switch err = checkFormat(c.Format, err); {
	case err != nil:
		return nil, err
	case c.Claim != nil:
		return c.Claim, nil
	case c.Settle != nil:
		return c.Settle, nil
	case c.Release != nil:
		return c.Release, nil
	case c.Tick != nil:
		return c.Tick, nil
	default:
		return nil, errors.New("it holds no change")
	}
}

// checkFormat prefers a foreign format to err, which it explains.
func checkFormat(found int, err error) error {
	if found == format || found == 0 && err != nil {
		return err
	}
	return fmt.Errorf("it has format %d, and this release reads format %d; upgrade this hub", found, format)
}

// claim takes a key, unless another ticket holds it.
type claim struct {
	Caller string `json:"caller"`
	// Name stands for the key at one operation, and Alias for the key at a shared id.
	Name    string `json:"name"`
	Alias   string `json:"alias,omitempty"`
	Payload string `json:"payload"`
	Ticket  string `json:"ticket"`
	// Patience is in seconds.
	Patience int64 `json:"patience"`
}

func (c *claim) apply(m *Machine) Answer {
	e := m.find(c)
	if e == nil {
		if _, void := m.entries.Get(c.Ticket); void {
			return failed(wire.Refuse(wire.Cancelled, "the call was given up"))
		}
		if refusal := m.checkRoom(c.Caller); refusal != nil {
			return failed(refusal)
		}
		e = &entry{
			Name: c.Name, Caller: c.Caller, Payload: c.Payload, Ticket: c.Ticket,
			Due: m.after(c.Patience + 1), Expires: m.after(c.Patience + lifetimeSeconds),
		}
		m.put(e)
	}
	// A call that is answered from this entry must find it again, whichever service it is sent to.
	if e.Payload == c.Payload && e.lacks(c.Alias) {
		named := *e
		named.Aliases = append(slices.Clip(e.Aliases), c.Alias)
		m.put(&named)
	}
	if e.Ticket == c.Ticket && !e.settled() {
		return Answer{State: granted}
	}
	return Answer{State: running, Index: m.index}
}

// settle records the outcome of a ticket's run.
type settle struct {
	Name     string        `json:"name"`
	Ticket   string        `json:"ticket"`
	Executed wire.Executed `json:"executed"`
	Sealed   []byte        `json:"sealed,omitzero"`
}

func (s *settle) apply(m *Machine) Answer {
	if held := m.heldBy(s.Name, s.Ticket); held != nil {
		e := *held
		e.Executed, e.Expires = cmp.Or(s.Executed, wire.Unknown), m.after(lifetimeSeconds)
		if m.mayKeep(e.Caller, len(s.Sealed)) {
			e.Sealed = s.Sealed
		}
		m.put(&e)
	}
	return Answer{}
}

// release frees the key of a ticket that did not run, and voids the ticket, so
// that a late copy of its claim does not take the key for nobody.
type release struct {
	Name   string `json:"name"`
	Ticket string `json:"ticket"`
}

func (r *release) apply(m *Machine) Answer {
	if e := m.heldBy(r.Name, r.Ticket); e != nil {
		m.remove(e)
	}
	if m.accounts[voids].entries < m.perCaller.entries {
		m.put(&entry{Name: r.Ticket, Caller: voids, Expires: m.after(voidSeconds)})
	}
	return Answer{}
}
