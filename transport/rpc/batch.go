package rpc

import (
	"sync"

	"github.com/agent-reach/reach/transport/budget"
)

// batch is messages laid end to end.
type batch struct {
	bytes []byte
	ends  []int
	// debts count the answers among them until they are written.
	debts     []debt
	uncounted int
}

type debt struct {
	account *budget.Account
	bytes   int
}

// batches are pooled so that an idle connection holds none.
var batches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) owe(account *budget.Account, bytes int) {
	if last := len(b.debts) - 1; last >= 0 && b.debts[last].account == account {
		b.debts[last].bytes += bytes
	} else if account != nil {
		b.debts = append(b.debts, debt{account, bytes})
	}
}

// recycle releases a batch that was written or dropped. It may be nil.
func (b *batch) recycle() {
	if b == nil {
		return
	}
	for _, d := range b.debts {
		d.account.Release(d.bytes)
	}
	clear(b.debts)
	*b = batch{bytes: b.bytes[:0], ends: b.ends[:0], debts: b.debts[:0]}
	batches.Put(b)
}
