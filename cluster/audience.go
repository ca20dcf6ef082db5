package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
)

// audience makes committed entries visible on the followers during one term.
// Each follower has one question outstanding, which covers all writes before it.
type audience struct {
	ctx  context.Context // ends with the term
	node *Node
	term uint64

	mu        sync.Mutex
	wanted    position
	followers map[string]*follower

	raised   signal // wanted has grown
	answered signal // a follower has changed
}

type follower struct {
	confirmed uint64
	lagging   bool // writes do not wait for it
	trusts    int  // calls of trust; a question put before one cannot make it lagging
}

// publish waits until every healthy follower has applied the entry.
func (a *audience) publish(ctx context.Context, at position) error {
	a.mu.Lock()
	if at.Index > a.wanted.Index {
		a.wanted = at
	}
	for _, s := range a.node.servers() {
		if id := string(s.ID); id != a.node.cfg.ID && a.followers[id] == nil {
			f := &follower{}
			a.followers[id] = f
			a.node.tasks.spawn(func() { a.follow(id, f) })
		}
	}
	a.mu.Unlock()
	a.raised.notify()

	return a.answered.until(ctx, func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		for _, f := range a.followers {
			if !f.lagging && f.confirmed < at.Index {
				return false
			}
		}
		return true
	})
}

// trust makes writes wait for a member that is about to report itself ready.
func (a *audience) trust(id string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if f := a.followers[id]; f != nil {
		f.lagging = false
		f.trusts++
	}
}

func (a *audience) follow(id string, f *follower) {
	var at position
	var trusts int
	behind := func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		at, trusts = a.wanted, f.trusts
		return f.confirmed < at.Index || f.lagging
	}
	for a.raised.until(a.ctx, behind) == nil {
		asked := time.Now()
		rep := a.ask(id, at)
		if a.ctx.Err() != nil {
			return
		}
		a.mu.Lock()
		wasLagging := f.lagging
		if rep.State == done {
			f.confirmed = at.Index
			// A member that stays slow must not delay writes again and again.
			f.lagging = f.lagging && time.Since(asked) > a.node.cfg.silence()/3
		} else if f.trusts == trusts {
			f.lagging = true
		}
		lagging := f.lagging
		_, member := a.node.server(id)
		if !member {
			delete(a.followers, id)
		}
		a.mu.Unlock()
		a.answered.notify()

		switch {
		case !member:
			return
		case lagging && !wasLagging:
			a.node.cfg.Logger.Warn("member is down or slow; writes no longer wait for it", "member", id, "reason", rep.Reason)
		case wasLagging && !lagging:
			a.node.cfg.Logger.Info("member has caught up", "member", id)
		}
		if rep.State != done {
			sleep.For(a.ctx, 2*retryPause)
		}
	}
}

// ask waits for a follower to apply an entry. One that is merely busy gets more
// time than one that has stopped answering heartbeats.
func (a *audience) ask(id string, at position) reply {
	n := a.node
	ctx, cancel := context.WithTimeout(a.ctx, n.cfg.patience())
	defer cancel()
	n.tasks.spawn(func() {
		for wait := n.cfg.silence(); sleep.For(ctx, wait); wait = retryPause {
			if !n.transport.answeredSince(id, time.Now().Add(-n.cfg.silence())) {
				n.links.reset(id)
				return
			}
		}
	})
	return n.links.call(ctx, id, request{Op: opConfirm, Member: Member{ID: n.cfg.ID}, Term: a.term, At: at})
}

// confirm is the follower's side of ask.
func (n *Node) confirm(ctx context.Context, req request) reply {
	if !n.network.admitted.Load() {
		return reply{State: untouched, Reason: "it is waiting to be admitted"}
	}
	ctx, cancel := context.WithTimeout(ctx, n.cfg.patience())
	defer cancel()
	for n.raft.CommitIndex() < req.At.Index && n.fsm.applied.Load() < req.At.Index && ctx.Err() == nil {
		appended := n.store.appended.next()
		if n.transport.offerCommit(ctx, req.Member.ID, req.Term, req.At) {
			break
		}
		select {
		case <-appended:
		case <-n.fsm.progress.next(): // the entry may come in a snapshot
		case <-ctx.Done():
		}
	}
	if n.fsm.reach(ctx, req.At.Index) != nil {
		return reply{State: untouched, Reason: "it is behind"}
	}
	return reply{State: done}
}
