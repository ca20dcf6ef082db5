package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
)

var (
	// ErrNoQuorum means that a write was not applied and never will be.
	ErrNoQuorum = errors.New("no quorum: a majority of the region's hubs must be up and able to reach each other")
	// ErrOutcomeUnknown means that a write may have been applied, or may yet be.
	ErrOutcomeUnknown = errors.New("the write was not confirmed and may still take effect")
	// ErrTooLarge means that a command exceeds MaxCommandSize.
	ErrTooLarge = errors.New("the command is too large")
)

const (
	// attemptTimeout bounds the wait for a leader that stays in office but does not answer.
	attemptTimeout = 10 * time.Second
	// concurrentUploads keeps five members' large commands within maxUploads.
	concurrentUploads = 2
)

// Propose writes a command through the leader and returns its result once it is
// durable on a majority and applied on every healthy member, this one included.
//
// After ErrOutcomeUnknown the command may take effect; after any other error it
// does not. An error caused by ctx also wraps the context's error.
func (n *Node) Propose(ctx context.Context, machine string, command []byte) ([]byte, error) {
	out, err := n.write(ctx, machine, command, true)
	if err != nil {
		return nil, err
	}
	if n.fsm.applied.Load() < out.At.Index { // the leader counts this member as lagging
		ctx, cancel := within(ctx, n.ctx, attemptTimeout)
		defer cancel()
		if err := n.fsm.reach(ctx, out.At.Index); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
		}
	}
	return out.Result, nil
}

// Commit is like Propose, but waits only until the command is durable on a
// majority and applied on the leader.
func (n *Node) Commit(ctx context.Context, machine string, command []byte) ([]byte, error) {
	out, err := n.write(ctx, machine, command, false)
	return out.Result, err
}

func newEntry(machine string, parts int) entry {
	e := entry{machine: machine, parts: uint8(parts)}
	rand.Read(e.id[:])
	return e
}

// write logs a command one part at a time, so that a large one never holds up
// heartbeats or other writes for long.
func (n *Node) write(ctx context.Context, machine string, command []byte, visible bool) (out outcome, err error) {
	if _, ok := n.cfg.Machines[machine]; !ok {
		return out, fmt.Errorf("no state machine is named %q", machine)
	}
	if len(command) > MaxCommandSize {
		return out, fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLarge, len(command), MaxCommandSize)
	}
	e := newEntry(machine, max(1, (len(command)+partSize-1)/partSize))
	if e.parts > 1 {
		select {
		case n.uploads <- struct{}{}:
			defer func() { <-n.uploads }()
		case <-ctx.Done():
			return out, unapplied(ctx)
		}
	}
	for ; e.part < e.parts; e.part++ {
		size := min(partSize, len(command))
		e.data, command = command[:size], command[size:]
		out, err = n.writeEntry(ctx, e, visible && e.final())
		if errors.Is(err, ErrOutcomeUnknown) && !e.final() {
			err = unapplied(ctx)
		}
		if err != nil {
			return outcome{}, err
		}
	}
	out.Result = bytes.Clone(out.Result) // the ledger keeps the original
	return out, nil
}

func (n *Node) writeEntry(ctx context.Context, e entry, visible bool) (outcome, error) {
	for e.floor = n.fsm.applied.Load(); ; {
		out, resent, err := n.askLeader(ctx, request{Op: opWrite, Entry: e.encode(), Visible: visible})
		switch {
		case err != nil || out.Verdict == accepted:
			return out, err
		case resent:
			return outcome{}, ErrOutcomeUnknown
		case out.Verdict == partsMissing:
			return outcome{}, errors.New("too many large writes were under way: try again")
		}
		e.floor = out.At.Index // this member is far behind, and the only copy was turned down
	}
}

// askLeader sends a request until a leader settles it, riding out elections. It
// also reports whether an earlier attempt might have taken effect.
func (n *Node) askLeader(ctx context.Context, req request) (out outcome, resent bool, err error) {
	giveUp := time.Now().Add(n.cfg.patience())
	for ctx.Err() == nil && n.ctx.Err() == nil && time.Now().Before(giveUp) {
		r := n.reign.Load()
		switch rep := n.askOnce(ctx, r, req); {
		case rep.State == done:
			return rep.Outcome, resent, nil
		case rep.State == refused && resent:
			return out, resent, fmt.Errorf("%w: %s", ErrOutcomeUnknown, rep.Reason)
		case rep.State == refused:
			return out, resent, errors.New(rep.Reason)
		case rep.State == uncertain && !resent:
			resent = true
			giveUp = time.Now().Add(n.cfg.patience())
		}
		sleep.For(r.ctx, retryPause)
	}
	if !resent {
		return out, resent, unapplied(ctx)
	}
	return out, resent, withCause(ctx, ErrOutcomeUnknown)
}

// askOnce puts a request to the leader of a reign, for as long as that lasts.
func (n *Node) askOnce(ctx context.Context, r *reign, req request) reply {
	if r.leader == "" || r.ctx.Err() != nil {
		return reply{State: untouched, Reason: "there is no leader"}
	}
	ctx, cancel := within(ctx, r.ctx, attemptTimeout)
	defer cancel()
	if r.office != nil {
		return r.office.handle(ctx, req)
	}
	return n.links.call(ctx, r.leader, req)
}

func unapplied(ctx context.Context) error { return withCause(ctx, ErrNoQuorum) }

func withCause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%w: %w", err, ctx.Err())
	}
	return err
}
