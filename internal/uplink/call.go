package uplink

import (
	"cmp"
	"context"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	// defaultWait is how long a call without a timeout waits for a hub to take it.
	defaultWait = 10 * time.Second
	firstResend = 10 * time.Millisecond
)

// Handle sends call to a hub. It sends it again only if it surely did not run.
// A payload that [wire.IsBulky] need not have been checked, nor need such a response of a [Provision].
func (l *Link) Handle(ctx context.Context, call *wire.Call) (reply wire.Reply, err error) {
	if call.Refusal != nil {
		return reply, call.Refusal
	}
	attempt := func(s *session) (err error) {
		if refusal := s.checkCall(call); refusal != nil {
			return refusal
		}
		reply, err = s.conn.Call(ctx, wire.MethodInvoke, call)
		return err
	}
	if call.Context != "" && l.state.Load().usable() == nil {
		// The hub that is stopping may be the only one, and it waits for the enclosing call.
		if s := l.drainingSession(); s != nil {
			if err = attempt(s); !wire.IsDeclined(err) {
				return reply, err
			}
		}
	}
	err = l.send(ctx, cmp.Or(max(call.Timeout, 0), defaultWait), attempt)
	return reply, err
}

func (l *Link) drainingSession() *session {
	l.mu.Lock()
	defer l.mu.Unlock()
	for s := range l.sessions {
		if !s.conn.TakesCalls() && s.conn.Err() == nil {
			return s
		}
	}
	return nil
}

// Request sends a request that is not a call, and decodes its result unless result is nil.
func (l *Link) Request(ctx context.Context, method string, params, result any) error {
	return l.Stream(ctx, method, params, result, nil)
}

// Stream is [Link.Request] for a method that reports progress before its result.
func (l *Link) Stream(ctx context.Context, method string, params, result any, progress wire.Progress) error {
	encoded, err := rpc.EncodeParams(method, params)
	if err != nil {
		return err
	}
	return l.send(ctx, defaultWait, func(s *session) error {
		if refusal := s.checkSize(len(method) + len(encoded)); refusal != nil {
			return refusal
		}
		return s.conn.Stream(ctx, method, encoded, result, progress)
	})
}

// send runs attempt until a hub takes it, for up to wait. The usual case costs no timer.
func (l *Link) send(ctx context.Context, wait time.Duration, attempt func(*session) error) error {
	if s := l.state.Load().usable(); s != nil && l.phase.Load() < closing {
		if err := attempt(s); !wire.IsDeclined(err) {
			return err
		}
	}
	// Only the waiting is bounded here: the hub times a call that it has taken.
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for pauses := backoff(firstResend); ; {
		s, err := l.await(waiting, nil)
		if err != nil {
			return err
		}
		if err = attempt(s); !wire.IsDeclined(err) {
			return err
		}
		if sleep.Unless(waiting, pauses.next(), s.left); waiting.Err() != nil {
			last := wire.Classify(err)
			last.Declined = false // It holds for one hop.
			return gaveUp(waiting, last)
		}
	}
}
