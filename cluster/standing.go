package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
)

// ErrRemoved is the failure of a member that the cluster has gone on without.
var ErrRemoved = errors.New("it was removed from its region; leave it stopped, or empty its data folder to have it join again")

// watchStanding fails this member if it has been removed. Raft tells it
// nothing, so without this it would wait for a leader for ever, or serve from
// a state that no change reaches.
func (n *Node) watchStanding() {
	for sleep.For(n.ctx, n.cfg.silence()) {
		if n.reign.Load().leader != "" || !n.network.admitted.Load() {
			continue
		}
		for _, id := range n.others() {
			if n.askMember(n.ctx, id, request{Op: opStanding, Member: n.self()}).Stranger {
				n.fail(ErrRemoved)
			}
		}
	}
}

// others lists every member that this one has heard of, the configured ones first.
func (n *Node) others() []string {
	var ids []string
	add := func(id string) {
		if id != n.cfg.ID && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	for _, m := range n.cfg.Members {
		add(m.ID)
	}
	for _, s := range n.servers() {
		add(string(s.ID))
	}
	if m := n.links.caller.Load(); m != nil {
		add(m.ID)
	}
	return ids
}

// standing tells whether id is a member. The barrier shows that the answer is committed.
func (o *office) standing(ctx context.Context, id string) reply {
	if _, member := o.node.server(id); member {
		return reply{State: done}
	}
	rep := o.barrier(ctx)
	rep.Stranger = rep.State == done
	return rep
}

// callAbsent has the leader introduce itself to each silent member. One that
// has lost its disk may not find the cluster in its configuration: the only
// founder of a region that has since grown lists nobody else.
func (n *Node) callAbsent(ctx context.Context) {
	// A member with nobody to ask waits for silence, so this must come well within that.
	soon := n.cfg.silence() / 3
	for sleep.For(ctx, soon/2) {
		for _, s := range n.servers() {
			if id := string(s.ID); id != n.cfg.ID && !n.transport.answeredSince(id, time.Now().Add(-soon)) {
				call, cancel := context.WithTimeout(ctx, n.cfg.silence())
				n.links.call(call, id, request{Op: opProbe, Member: n.self()})
				cancel()
			}
		}
	}
}
