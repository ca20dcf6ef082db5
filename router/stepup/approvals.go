// Package stepup holds calls back until a person consents. [Approvals] is the
// region's ledger of consents and TOTP secrets, kept in Raft. [Risk] scores
// callers, so that an unusual burst of sensitive calls needs consent too.
package stepup

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/seal"
	"github.com/agent-reach/reach/transport/wire"
)

const idLength = 12

// Log is the region's replicated log, as far as it feeds a [Ledger].
type Log interface {
	// Propose returns the command's result once every healthy hub has applied it.
	Propose(ctx context.Context, command []byte) ([]byte, error)
}

// Keys yields 32-byte keys that are the same on every hub of the region.
type Keys interface {
	Derive(purpose string) []byte
}

// Approvals reads one hub's ledger, and changes it through the log.
type Approvals struct {
	region    string
	ledger    *Ledger
	log       Log
	box       *seal.Box
	digestKey []byte
}

// NewApprovals returns a region's approvals. The log must apply its commands to ledger.
func NewApprovals(region string, ledger *Ledger, log Log, keys Keys) (*Approvals, error) {
	box, err := seal.New(keys.Derive("step-up seal"))
	if err != nil {
		return nil, err
	}
	return &Approvals{region: region, ledger: ledger, log: log, box: box, digestKey: keys.Derive("step-up digest")}, nil
}

// Require returns nil if a granted approval covers the call, and spends
// nothing. Otherwise it refuses the call, and opens an approval if there is none.
func (a *Approvals) Require(ctx context.Context, r *Request) *wire.Error {
	_, refusal := a.granted(ctx, r)
	return refusal
}

// Spend uses up the approval that covers the call. The call may be delivered
// only if it returns nil, which it does once per approval in the whole region.
func (a *Approvals) Spend(ctx context.Context, r *Request) *wire.Error {
	for {
		grant, refusal := a.granted(ctx, r)
		if refusal != nil {
			return refusal
		}
		spent, failure := a.propose(ctx, command{Spend: &spend{Caller: grant.Caller, ID: grant.ID}})
		if failure != nil {
			return undelivered(r, failure)
		}
		if spent != nil {
			return nil
		}
		// Another call won. This hub's ledger now shows that, so the next round asks anew.
	}
}

func (a *Approvals) granted(ctx context.Context, r *Request) (*entry, *wire.Error) {
	digest := a.digest(r)
	e, failure := a.ledger.lookUp(r.Caller.String(), digest, r.MFA, time.Now())
	if e == nil && failure == nil {
		e, failure = a.propose(ctx, command{Open: &open{a.newEntry(r, digest)}})
	}
	if failure != nil {
		return nil, undelivered(r, failure)
	}
	if e.State != wire.Granted {
		return nil, a.hold(r, e)
	}
	return e, nil
}

func (a *Approvals) newEntry(r *Request, digest string) entry {
	id := strings.ToLower(rand.Text()[:idLength])
	text, omitted := r.preview()
	return entry{
		Approval: wire.Approval{
			ID: id, Caller: r.Caller.String(), Service: r.Service, Operation: r.Operation,
			Rule: r.Rule, Reason: r.Reason, TraceID: r.TraceID, MFA: r.MFA, Omitted: omitted,
		},
		Digest: digest, Sealed: a.box.Seal(text, previewBinding(id)),
	}
}

// hold is the answer to a call whose approval is pending or denied.
func (a *Approvals) hold(r *Request, e *entry) *wire.Error {
	var refusal *wire.Error
	if e.State == wire.Denied {
		refusal = wire.Refuse(wire.PermissionDenied, "%s denied this call to %s.%s; it can be put forward again after %s",
			e.Approver, r.Service, r.Operation, e.Expires.Format(time.RFC3339))
	} else {
		why, code := "", ""
		if r.Reason != "" {
			why = " (" + r.Reason + ")"
		}
		if e.MFA {
			code = " --code CODE"
		}
		refusal = wire.Refuse(wire.ApprovalRequired,
			"%s.%s needs approval%s; have an approver of region %s run `reach approvals approve %s%s`, then repeat the same call",
			r.Service, r.Operation, why, a.region, e.ID, code)
	}
	refusal.ApprovalID, refusal.Rule = e.ID, r.Rule
	return refusal
}

// undelivered marks a failure as the call's: whatever became of the write, the call did not run.
func undelivered(r *Request, failure *wire.Error) *wire.Error {
	failure.Executed, failure.Rule = wire.No, r.Rule
	return failure
}

func (a *Approvals) propose(ctx context.Context, c command) (*entry, *wire.Error) {
	c.Format, c.Now = format, time.Now().UTC()
	encoded, err := json.Marshal(c)
	if err != nil {
		return nil, wire.Refuse(wire.InvalidPayload, "the approval cannot be stored: %v", err)
	}
	result, err := a.log.Propose(ctx, encoded)
	if err != nil {
		return nil, wire.Classify(err)
	}
	var out outcome
	if err := json.Unmarshal(result, &out); err != nil {
		return nil, wire.Classify(err)
	}
	return out.Entry, out.Refusal
}
