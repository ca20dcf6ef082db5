package once

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/seal"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	// maxLook ends a wait early, so that the next may go to a hub that is better informed.
	maxLook    = time.Second
	digestSize = 18
)

// Log is the region's replicated log, as far as it feeds a [Machine].
type Log interface {
	// Commit returns the command's result once it is durable. This hub may apply it later.
	Commit(ctx context.Context, command []byte) ([]byte, error)
}

// Keys yields 32-byte keys that are the same on every hub of the region.
type Keys interface {
	Derive(purpose string) []byte
}

// Home answers for the keys of one region's identities.
type Home struct {
	region    string
	machine   *Machine
	log       Log
	box       *seal.Box
	digestKey []byte
}

// NewHome returns a region's home. The log must apply its commands to machine.
func NewHome(region string, machine *Machine, log Log, keys Keys) (*Home, error) {
	box, err := seal.New(keys.Derive("once seal"))
	if err != nil {
		return nil, err
	}
	return &Home{region: region, machine: machine, log: log, box: box, digestKey: keys.Derive("once digest")}, nil
}

// Ask answers a question. After an error, its step may or may not have been taken.
func (h *Home) Ask(ctx context.Context, q *Question) (Answer, error) {
	if q.Caller.Region != h.region {
		return Answer{}, wire.Refuse(wire.PermissionDenied, "region %s is not the home of %s", h.region, &q.Caller)
	}
	c := h.claimOf(q)
	switch q.Step {
	case stepClaim:
		return h.claim(ctx, c)
	case stepLook:
		return h.look(ctx, c, q.After, time.Duration(q.WaitMS)*time.Millisecond), nil
	case stepRelease:
		return h.commit(ctx, command{Release: &release{Name: c.Name, Ticket: c.Ticket}})
	case stepSettle:
		s := &settle{Name: c.Name, Ticket: c.Ticket, Executed: q.Executed}
		if len(q.Outcome) > 0 && len(q.Outcome) <= maxOutcome {
			s.Sealed = h.box.Seal(q.Outcome, c.Name)
		}
		return h.commit(ctx, command{Settle: s})
	default:
		return Answer{}, wire.Refuse(wire.InvalidPayload, "%s has no step %.32q; upgrade region %s", Method, q.Step, h.region)
	}
}

func (h *Home) claim(ctx context.Context, c *claim) (Answer, error) {
	// A settled entry is final, so even a hub that lags can answer from it.
	known := h.machine.view(c)
	if e := known.entry; e != nil && e.settled() && !e.lacks(c.Alias) {
		return h.judge(c, known), nil
	}
	answer, err := h.commit(ctx, command{Claim: c})
	if err != nil {
		if known := h.machine.view(c); known.entry != nil && known.entry.Ticket != c.Ticket {
			return h.judge(c, known), nil
		}
	}
	if err != nil || answer.State != running {
		return answer, err
	}
	return h.look(ctx, c, answer.Index, 0), nil
}

// look waits for this hub to reach the index after, and up to wait for a run to end.
func (h *Home) look(ctx context.Context, c *claim, after uint64, wait time.Duration) Answer {
	ctx, cancel := context.WithTimeout(ctx, maxLook)
	defer cancel()
	waited := time.After(wait)
	for {
		known, answer := h.machine.view(c), Answer{State: running, Index: after}
		if known.index >= after {
			if answer = h.judge(c, known); answer.State != running || wait <= 0 {
				return answer
			}
		}
		select {
		case <-known.changed:
		case <-waited:
			wait = 0
		case <-ctx.Done():
			return answer
		}
	}
}

// judge says what an entry means for a call with its key.
func (h *Home) judge(c *claim, known view) Answer {
	e := known.entry
	switch {
	case e == nil, e.Ticket == c.Ticket && !e.settled(): // The latter is a stray copy of the call's own claim.
		return Answer{State: free}
	case e.Payload != c.Payload:
		return failed(wire.Refuse(wire.Conflict, "this idempotency key was used with another payload within the last hour; give a new call a new key"))
	case !e.settled() && known.clock >= e.Due:
		return failed(wire.Fail(wire.Timeout, wire.Unknown,
			"the first call with this idempotency key never finished, and may have run; ask the service, and use a new key to run it again"))
	case !e.settled():
		return Answer{State: running, Index: known.index}
	}
	outcome, err := h.box.Open(e.Sealed, e.Name)
	if err != nil {
		return failed(notKept(e.Executed))
	}
	return Answer{State: answered, Outcome: outcome}
}

func (h *Home) claimOf(q *Question) *claim {
	caller := fmt.Sprintf("%s/%d", &q.Caller, q.Caller.Generation)
	c := &claim{
		Caller: caller, Name: h.digest("operation", caller, q.Service, q.Operation, q.Key), Ticket: h.digest("ticket", caller, q.Ticket),
		Payload: h.digest("payload", caller, q.Key, q.Payload), Patience: min(max(q.PatienceMS/1000, 0), lifetimeSeconds),
	}
	if q.Capability != "" {
		c.Alias = h.digest("capability", caller, q.Capability, q.Key)
	}
	return c
}

// digest is keyed, so that the log does not give away a key or payload that is easy to guess.
func (h *Home) digest(parts ...any) string {
	mac := hmac.New(sha256.New, h.digestKey)
	for _, part := range parts {
		fmt.Fprintf(mac, "%x ", part)
	}
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:digestSize])
}

func (h *Home) commit(ctx context.Context, c command) (answer Answer, err error) {
	c.Format = format
	encoded, err := json.Marshal(c)
	if err != nil {
		return answer, err
	}
	result, err := h.log.Commit(ctx, encoded)
	if err != nil {
		return answer, err
	}
	err = json.Unmarshal(result, &answer)
	return answer, err
}
