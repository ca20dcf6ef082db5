package budget

import (
	"context"
	"sync"

	"github.com/agent-reach/reach/transport/wire"
)

// Turns makes a wait for something shared fair. Each identity has one waiter at
// the front, and its others line up behind that one. The zero value is ready.
type Turns struct {
	mu    sync.Mutex
	lines map[Identity]*line
}

type line struct {
	front   chan struct{}
	members int
}

// CallerOf is whom a call waits for, at any point on its way.
func CallerOf(call *wire.Call) Identity {
	if call.From == "" && call.Caller != nil {
		return Identity{call.Caller.Name, call.Caller.Region}
	}
	return Identity{Name: call.From}
}

// Wait returns when the caller is at the front of who's line. Unless ctx ended first, leave must follow.
func (t *Turns) Wait(ctx context.Context, who Identity) (leave func(), err error) {
	l := t.count(who, 1)
	select {
	case l.front <- struct{}{}:
		return func() {
			<-l.front
			t.count(who, -1)
		}, nil
	case <-ctx.Done():
		t.count(who, -1)
		return nil, ctx.Err()
	}
}

func (t *Turns) count(who Identity, change int) *line {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.lines[who]
	if l == nil {
		if t.lines == nil {
			t.lines = map[Identity]*line{}
		}
		l = &line{front: make(chan struct{}, 1)}
		t.lines[who] = l
	}
	if l.members += change; l.members == 0 {
		delete(t.lines, who)
	}
	return l
}
