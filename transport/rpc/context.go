package rpc

import (
	"context"
	"sync"
	"time"
)

// taskContext is the context of one request. Most handlers only pass it on to
// [Conn.Call] or ignore it, so it makes its channel when someone asks for one.
type taskContext struct {
	mu         sync.Mutex
	err        error
	full       context.Context
	cancelFull context.CancelFunc
	// waiter is signalled on cancellation, which spares it a select.
	waiter *pending
}

func (*taskContext) Deadline() (deadline time.Time, ok bool) { return }

func (t *taskContext) Done() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.full == nil {
		if t.full, t.cancelFull = context.WithCancel(context.Background()); t.err != nil {
			t.cancelFull()
		}
	}
	return t.full.Done()
}

func (t *taskContext) Err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.err
}

// Value lets package context find the full context, and attach children to it without a goroutine.
func (t *taskContext) Value(key any) any {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.full == nil {
		return nil
	}
	return t.full.Value(key)
}

func (t *taskContext) cancel() {
	t.mu.Lock()
	t.err = context.Canceled
	cancelFull, waiter := t.cancelFull, t.waiter
	t.mu.Unlock()
	if cancelFull != nil {
		cancelFull()
	}
	if waiter != nil {
		waiter.signal()
	}
}

// replaceWaiter reports false if the waiter is not old, as when the items of a batch share the context.
func (t *taskContext) replaceWaiter(old, next *pending) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waiter != old || t.err != nil {
		return false
	}
	t.waiter = next
	return true
}
