package rpc

import (
	"context"
	"time"

	"github.com/agent-reach/reach/transport/budget"
)

const (
	// outboxBytes is how much may be queued before senders wait.
	outboxBytes = 1 << 20
	// uncountedBytes is the same for messages that no account had room for.
	uncountedBytes = 4 << 10
	// stallTime is how long a client may read nothing while its answers are being dropped.
	stallTime = time.Second
)

// sender is who wants to queue a message.
type sender struct {
	who budget.Identity
	// answerBytes is the size of what the other end has asked for, and zero for a request.
	answerBytes int
	// uncounted says that no account holds those bytes.
	uncounted bool
}

func (o *outbox) full(s sender) bool {
	return !o.closed && o.queued != nil && (len(o.queued.bytes) >= outboxBytes || s.uncounted && o.queued.uncounted >= uncountedBytes)
}

// waitForRoom gives up mu meanwhile. Each batch that the writer takes lets in one
// message of every waiting identity, however many another has lined up.
func (o *outbox) waitForRoom(ctx context.Context, s sender) error {
	// One answer may always wait, however large: that is no sign of a slow reader.
	if o.backlog > 0 && s.answerBytes > 0 && o.waiting > 0 && o.waiting+s.answerBytes > o.backlog {
		return errSlowReader
	}
	o.waiting += s.answerBytes
	defer func() { o.waiting -= s.answerBytes }()
	o.mu.Unlock()
	leave, err := o.turns.Wait(ctx, s.who)
	o.mu.Lock()
	if err != nil {
		return err
	}
	defer leave()
	if o.full(s) {
		if o.room == nil {
			o.room = make(chan struct{})
		}
		room := o.room
		o.mu.Unlock()
		select {
		case <-room:
		case <-ctx.Done():
		}
		o.mu.Lock()
	}
	return ctx.Err()
}

// stalled is asked when an answer finds no room. It reports whether the writer
// has not moved since that happened before, stallTime ago or more.
func (o *outbox) stalled() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.stalledAt.IsZero() || o.stalledOn != o.taken {
		o.stalledAt, o.stalledOn = time.Now(), o.taken
	}
	return o.backlog > 0 && o.queued != nil && time.Since(o.stalledAt) >= stallTime
}

func (o *outbox) makeRoom() {
	if o.room != nil {
		close(o.room)
		o.room = nil
	}
}
