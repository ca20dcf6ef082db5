package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/agent-reach/reach/internal/sleep"
)

// Remove takes a member out of the cluster. Removing one that is not in it does
// nothing. It is refused if the rest would have no running majority.
// The removed member fails with [ErrRemoved] as soon as it hears.
func (n *Node) Remove(ctx context.Context, id string) error {
	_, _, err := n.askLeader(ctx, request{Op: opRemove, Member: Member{ID: id}})
	if err == nil && id == n.cfg.ID {
		n.fail(ErrRemoved)
	}
	return err
}

// servers returns the latest membership, which must not be modified.
func (n *Node) servers() []raft.Server { return n.raft.GetConfiguration().Configuration().Servers }

func (n *Node) server(id string) (raft.Server, bool) {
	for _, s := range n.servers() {
		if string(s.ID) == id {
			return s, true
		}
	}
	return raft.Server{}, false
}

// addressOf prefers the configured address, so that founders can all move at once.
func (n *Node) addressOf(id string) (string, error) {
	for _, m := range n.cfg.Members {
		if m.ID == id {
			return m.Address, nil
		}
	}
	if s, ok := n.server(id); ok {
		return string(s.Address), nil
	}
	if m := n.links.caller.Load(); m != nil && m.ID == id {
		return m.Address, nil
	}
	return "", fmt.Errorf("%s is not a member", id)
}

// admit adds a member that has no data, without a vote. If its id is known, it
// has lost the entries and votes of its earlier life, so that life ends first.
func (o *office) admit(ctx context.Context, m Member) reply {
	n := o.node
	if m.ID == n.cfg.ID || n.transport.answeredSince(m.ID, time.Now().Add(-n.cfg.silence())) {
		return refuse("a running member already has the id %s: give each hub its own", m.ID)
	}
	if rep := o.remove(ctx, m.ID); rep.State != done {
		return rep
	}
	n.raft.AddNonvoter(raft.ServerID(m.ID), raft.ServerAddress(m.Address), 0, rpcTimeout)
	return o.settle(ctx, m.ID, func(_ raft.Server, member bool) bool { return member })
}

// announce hears from a member that has caught up: it gets its vote, its address
// is recorded, and writes wait for it from the returned position on.
func (o *office) announce(ctx context.Context, m Member) reply {
	want := raft.Server{Suffrage: raft.Voter, ID: raft.ServerID(m.ID), Address: raft.ServerAddress(m.Address)}
	have, member := o.node.server(m.ID)
	if !member {
		return refuse("%s was removed from the cluster: empty its data directory to have it join again", m.ID)
	}
	if have.Suffrage == raft.Voter && slices.ContainsFunc(o.node.cfg.Members, func(f Member) bool { return f.ID == m.ID }) {
		want = have // a founder is found through the configuration, not the log
	}
	if have != want {
		o.node.raft.AddVoter(want.ID, want.Address, 0, rpcTimeout)
	}
	o.audience.trust(m.ID)
	return o.settle(ctx, m.ID, func(s raft.Server, _ bool) bool { return s == want })
}

func (o *office) remove(ctx context.Context, id string) reply {
	n := o.node
	if _, member := n.server(id); member {
		rest := slices.DeleteFunc(slices.Clone(n.servers()), func(s raft.Server) bool { return string(s.ID) == id })
		if !o.majorityAnswered(rest, time.Now().Add(-n.cfg.silence())) {
			return refuse("removing %s would leave no running majority: start or remove the members that are down first", id)
		}
		if id == n.cfg.ID { // the next leader removes this one
			o.handOver()
			sleep.For(ctx, n.cfg.silence())
			return reply{State: untouched}
		}
		n.raft.RemoveServer(raft.ServerID(id), 0, rpcTimeout)
	}
	return o.settle(ctx, id, func(_ raft.Server, member bool) bool { return !member })
}

// settle waits for a change of membership to commit, and checks that it was made.
func (o *office) settle(ctx context.Context, id string, made func(s raft.Server, member bool) bool) reply {
	rep := o.barrier(ctx)
	if !made(o.node.server(id)) {
		return reply{State: uncertain, Reason: "the leader did not complete the change"}
	}
	return rep
}
