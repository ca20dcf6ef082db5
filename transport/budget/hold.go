package budget

import (
	"sync/atomic"

	"github.com/agent-reach/reach/transport/wire"
)

// Hold is bytes of an account that are released together.
type Hold struct {
	Account *Account
	bytes   atomic.Int64
}

// Add takes more bytes. It is safe for concurrent use.
func (h *Hold) Add(bytes int) *wire.Error {
	refusal := h.Account.Take(bytes)
	if refusal == nil && h.Account != nil {
		h.bytes.Add(int64(bytes))
	}
	return refusal
}

// TryAdd is [Hold.Add] for bytes that are not refused, but go uncounted if there is no room.
func (h *Hold) TryAdd(bytes int) {
	if a := h.Account; a != nil && a.budget.bytes.take(&a.bytes, int64(bytes), a.admin.Load()) == nil {
		h.bytes.Add(int64(bytes))
	}
}

// Empty reports whether nothing is held.
func (h *Hold) Empty() bool { return h.bytes.Load() == 0 }

// Keep is [Hold.Add] for the answer to a request that has run.
func (h *Hold) Keep(bytes int) *wire.Error {
	refusal := h.Add(bytes)
	if refusal != nil {
		refusal.Executed, refusal.Message = wire.Yes, "the answer was dropped: "+refusal.Message
	}
	return refusal
}

// Cover makes sure that the hold is as large as an answer that replaces all else in it.
func (h *Hold) Cover(bytes int) *wire.Error {
	if lacking := bytes - int(h.bytes.Load()); lacking > 0 && bytes > wire.CallBytes {
		return h.Keep(lacking)
	}
	return nil
}

// Pass releases all but at most bytes, and returns how many the caller must release in its turn.
func (h *Hold) Pass(bytes int) (passed int) {
	if h.Empty() {
		return 0
	}
	held := int(h.bytes.Swap(0))
	passed = min(held, bytes)
	h.Account.Release(held - passed)
	return passed
}

// Release releases everything.
func (h *Hold) Release() { h.Pass(0) }
