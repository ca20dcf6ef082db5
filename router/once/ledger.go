// Package once sees to it that an operation runs at most once for each
// idempotency key. The region that serves a call asks its [Ledger], which has
// the claim and the outcome recorded by the [Home] of the caller's own region,
// in a [Machine] that Raft replicates.
package once

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"log/slog"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	// askTimeout outlasts an election, and a home that gives up on one.
	askTimeout = 8 * time.Second
	// recallWait is how long a refused call waits for a first run that is under way.
	recallWait = 500 * time.Millisecond
)

// Request names one execution.
type Request struct {
	Caller *wire.Caller
	// Capability is the shared id that the call named, if it named one.
	Service, Operation, Capability, Key string
	Payload                             jsontext.Value
	// Patience is how long the call may run, or wait for a first run.
	Patience time.Duration
}

// Ticket is the right to run a call. It must be settled.
type Ticket struct{ question Question }

// Homes puts a question to the [Home] of the caller's region. It may deliver it more than once.
type Homes interface {
	Ask(ctx context.Context, q *Question) (Answer, error)
}

// Ledger is the serving side: it claims keys and settles them.
type Ledger struct {
	region  string
	homes   Homes
	backlog *backlog
}

// NewLedger returns the ledger of a hub of region. It must be closed.
func NewLedger(region string, homes Homes, logger *slog.Logger) *Ledger {
	return &Ledger{region: region, homes: homes, backlog: newBacklog(homes, logger)}
}

// Close gives up on the outcomes that are not yet recorded. Their keys stay claimed.
func (l *Ledger) Close() { l.backlog.close() }

// Claim returns a ticket if the call may run. Otherwise the outcome is the call's answer.
func (l *Ledger) Claim(ctx context.Context, r *Request) (*Ticket, Outcome) {
	q, giveUp := r.question(), time.Now().Add(r.Patience)
	for {
		answer, err := l.ask(ctx, q, stepClaim)
		switch {
		case err != nil:
			return nil, Outcome{Err: l.abandon(ctx, q, err)}
		case answer.State == granted:
			return &Ticket{q}, Outcome{}
		}
		if answer = l.await(ctx, q, answer, giveUp); answer.State != free {
			return nil, answer.outcome()
		}
	}
}

// Recall returns what came of an earlier run, if it finds one. It writes nothing.
func (l *Ledger) Recall(ctx context.Context, r *Request) (Outcome, bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*recallWait)
	defer cancel()
	q := r.question()
	answer, err := l.ask(ctx, q, stepLook)
	if err != nil {
		return Outcome{}, false
	}
	if answer = l.await(ctx, q, answer, time.Now().Add(recallWait)); answer.State == free {
		return Outcome{}, false
	}
	return answer.outcome(), true
}

// Settle records what came of a claimed call, or frees its key if it did not
// run. If the home is slow, it returns and goes on trying.
func (l *Ledger) Settle(ctx context.Context, t *Ticket, outcome Outcome) {
	q := t.question
	if q.Step = stepRelease; outcome.executed() != wire.No {
		q.Step, q.Outcome, q.Executed = stepSettle, outcome.encode(), outcome.executed()
	}
	ctx, cancel := context.WithTimeout(ctx, settleWait)
	defer cancel()
	if _, err := l.homes.Ask(ctx, &q); err != nil {
		l.backlog.add(q)
	}
}

func (l *Ledger) ask(ctx context.Context, q Question, s step) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	q.Step = s
	return l.homes.Ask(ctx, &q)
}

// await follows a key that another call holds, until that ends or giveUp passes.
func (l *Ledger) await(ctx context.Context, q Question, last Answer, giveUp time.Time) Answer {
	for last.State == running && ctx.Err() == nil && time.Now().Before(giveUp) {
		q.After, q.WaitMS = last.Index, time.Until(giveUp).Milliseconds()+1
		next, err := l.ask(ctx, q, stepLook)
		if err == nil {
			last = next
		} else if !sleep.For(ctx, firstPause) {
			break
		}
	}
	return last
}

// abandon refuses a call whose claim failed. The claim may be recorded all the
// same, and freeing it is safe because its ticket was never handed out.
func (l *Ledger) abandon(ctx context.Context, q Question, err error) *wire.Error {
	failure := wire.Classify(err)
	// Of several copies sent to another region, only one has answered.
	if failure.Executed != wire.No || q.Caller.Region != l.region {
		q.Step = stepRelease
		l.backlog.add(q)
	}
	reason := wire.NoQuorum
	switch {
	case ctx.Err() != nil:
		reason = wire.Classify(ctx.Err()).Reason
	case failure.Reason == wire.Unauthenticated, failure.Reason == wire.PermissionDenied:
		reason = failure.Reason
	}
	return wire.Refuse(reason, "this call to a once operation was not delivered, because region %s, the caller's home, could not record it: %s",
		q.Caller.Region, failure.Message)
}

// question is r without the payload and the token, and with a new ticket.
func (r *Request) question() Question {
	sum := sha256.Sum256(wire.Comparable(r.Payload))
	return Question{
		Caller:  wire.Caller{Name: r.Caller.Name, Region: r.Caller.Region, Generation: r.Caller.Generation},
		Service: r.Service, Operation: r.Operation, Capability: strings.ToLower(r.Capability), Key: []byte(r.Key),
		Payload: sum[:], Ticket: rand.Text(), PatienceMS: r.Patience.Milliseconds(),
	}
}
