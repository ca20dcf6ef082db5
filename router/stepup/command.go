package stepup

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// command is one entry of the log. It holds one change.
type command struct {
	Format int `json:"format"`
	// Now is the proposer's clock: the only one that the ledger reads.
	Now    time.Time `json:"now"`
	Open   *open     `json:"open,omitzero"`
	Decide *decide   `json:"decide,omitzero"`
	Spend  *spend    `json:"spend,omitzero"`
	Enrol  *enrol    `json:"enrol,omitzero"`
}

type change interface {
	apply(l *Ledger, now time.Time) (*entry, *wire.Error)
}

// outcome is a command's result.
type outcome struct {
	Entry   *entry      `json:"entry,omitzero"`
	Refusal *wire.Error `json:"refusal,omitzero"`
}

func decodeCommand(encoded []byte) (time.Time, change, error) {
	var c command
	err := decode(encoded, &c)
	switch {
	case err != nil:
		return c.Now, nil, fmt.Errorf("reading an approvals command: %w", err)
	case c.Open != nil:
		return c.Now, c.Open, nil
	case c.Decide != nil:
		return c.Now, c.Decide, nil
	case c.Spend != nil:
		return c.Now, c.Spend, nil
	case c.Enrol != nil:
		return c.Now, c.Enrol, nil
	default:
		return c.Now, nil, errors.New("an approvals command holds no change")
	}
}

// open yields the approval that answers a call, and adds a pending one if there is none.
type open struct {
	Entry entry `json:"entry"`
}

func (o *open) apply(l *Ledger, now time.Time) (*entry, *wire.Error) {
	e := o.Entry
	if found, refusal := l.find(e.Caller, e.Digest, e.MFA, now); found != nil || refusal != nil {
		return found, refusal
	}
	if l.size >= maxEntries {
		return nil, wire.Refuse(wire.Overloaded, "the region holds %d approvals, which is the limit; try again when some have expired", maxEntries)
	}
	e.Opened = now
	return l.put(e, wire.Pending, now), nil
}

// spend removes a granted approval and yields it. It yields nothing if it came too late.
type spend struct {
	Caller string `json:"caller"`
	ID     string `json:"id"`
}

func (s *spend) apply(l *Ledger, _ time.Time) (*entry, *wire.Error) {
	return l.remove(s.Caller, func(e *entry) bool { return e.ID == s.ID && e.State == wire.Granted }), nil
}

// decide grants a pending approval, or denies one that is not yet spent.
type decide struct {
	Caller   string `json:"caller"`
	ID       string `json:"id"`
	Approver string `json:"approver"`
	Grant    bool   `json:"grant"`
	Guess    *guess `json:"guess,omitzero"`
}

func (d *decide) apply(l *Ledger, now time.Time) (*entry, *wire.Error) {
	entries := l.state.Entries[d.Caller]
	i := slices.IndexFunc(entries, func(e *entry) bool { return e.ID == d.ID })
	if i < 0 {
		return nil, unknownApproval(d.ID)
	}
	e := *entries[i]
	if refusal := d.check(&e); refusal != nil {
		return nil, refusal
	}
	e.Approver = d.Approver
	if !d.Grant {
		return l.put(e, wire.Denied, now), nil
	}
	if d.Guess != nil {
		if refusal := l.judge(d.Approver, d.Guess, now); refusal != nil {
			return nil, refusal
		}
		e.MFA = true
	}
	return l.put(e, wire.Granted, now), nil
}

func (d *decide) check(e *entry) *wire.Error {
	switch {
	case d.Approver == e.Caller:
		return wire.Refuse(wire.PermissionDenied, "%s made this call and cannot decide on it; ask another approver", d.Approver)
	case e.State == wire.Denied || e.State == wire.Granted && d.Grant:
		return wire.Refuse(wire.Conflict, "approval %s is already %s by %s", e.ID, e.State, e.Approver)
	case d.Grant && e.MFA && d.Guess == nil:
		return wire.Refuse(wire.PermissionDenied, "approval %s needs a TOTP code; give it with --code", e.ID)
	default:
		return nil
	}
}

func unknownApproval(id string) *wire.Error {
	return wire.Refuse(wire.ServiceNotFound,
		"there is no approval %.64q: it was spent, has expired, or belongs to another region; see `reach approvals list`", id)
}
