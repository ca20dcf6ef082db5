package stepup

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// maxListed keeps a list of the longest previews within one message.
const maxListed = 200

// List returns the approvals of one caller, written name@home, or of all if that is empty.
func (a *Approvals) List(caller string) wire.ApprovalList {
	entries := slices.DeleteFunc(a.ledger.live(time.Now()), func(e *entry) bool { return caller != "" && e.Caller != caller })
	rank := map[wire.ApprovalState]int{wire.Pending: -1}
	slices.SortFunc(entries, func(x, y *entry) int {
		return cmp.Or(rank[x.State]-rank[y.State], x.Opened.Compare(y.Opened), cmp.Compare(x.ID, y.ID))
	})
	list := wire.ApprovalList{More: max(0, len(entries)-maxListed)}
	for _, e := range entries[:len(entries)-list.More] {
		list.Approvals = append(list.Approvals, a.unseal(e))
	}
	return list
}

// Pending counts the approvals that wait for a decision.
func (a *Approvals) Pending() int {
	return len(slices.DeleteFunc(a.ledger.live(time.Now()), func(e *entry) bool { return e.State != wire.Pending }))
}

func (a *Approvals) unseal(e *entry) wire.Approval {
	approval := e.Approval
	if text, err := a.box.Open(e.Sealed, previewBinding(e.ID)); err != nil {
		approval.Preview = "[cannot be decrypted with this hub's keys]"
	} else {
		approval.Preview = string(text)
	}
	return approval
}

// Approve grants a pending approval. A code, if given, must be right. Checking
// the approver's role is left to the caller.
func (a *Approvals) Approve(ctx context.Context, approver *wire.Caller, verdict wire.ApprovalVerdict) (wire.Approval, error) {
	d := decide{ID: verdict.ID, Approver: approver.String(), Grant: true}
	if verdict.Code != "" {
		var err error
		if d.Guess, err = a.weigh(approver, verdict.Code); err != nil {
			return wire.Approval{}, err
		}
	}
	return a.decide(ctx, d)
}

// Deny refuses an approval that is pending, or granted and not yet spent.
func (a *Approvals) Deny(ctx context.Context, approver *wire.Caller, id string) (wire.Approval, error) {
	return a.decide(ctx, decide{ID: id, Approver: approver.String()})
}

func (a *Approvals) decide(ctx context.Context, d decide) (wire.Approval, error) {
	entries := a.ledger.live(time.Now())
	i := slices.IndexFunc(entries, func(e *entry) bool { return strings.EqualFold(e.ID, d.ID) })
	if i < 0 {
		return wire.Approval{}, unknownApproval(d.ID)
	}
	d.Caller, d.ID = entries[i].Caller, entries[i].ID
	e, failure := a.propose(ctx, command{Decide: &d})
	if failure != nil {
		return wire.Approval{}, failure
	}
	return a.unseal(e), nil
}
