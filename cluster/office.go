package cluster

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

// office does the leader's work for one term.
type office struct {
	node     *Node
	term     uint64
	audience *audience
	batches  batches

	lastPoll atomic.Pointer[time.Time] // when heartbeats were last hurried
	changing sync.Mutex                // held across a change of membership
}

func newOffice(ctx context.Context, n *Node, term uint64) *office {
	o := &office{node: n, term: term, batches: newBatches()}
	o.audience = &audience{ctx: ctx, node: n, term: term, followers: map[string]*follower{}}
	o.lastPoll.Store(new(time.Time))
	return o
}

// handle serves a request. The context must end with the term.
func (o *office) handle(ctx context.Context, req request) reply {
	if req.Op == opWrite {
		return o.write(ctx, req)
	}
	o.changing.Lock()
	defer o.changing.Unlock()
	if !o.awaitQuorum(ctx) {
		return reply{State: untouched}
	}
	switch req.Op {
	case opAdmit:
		return o.admit(ctx, req.Member)
	case opAnnounce:
		return o.announce(ctx, req.Member)
	case opRemove:
		return o.remove(ctx, req.Member.ID)
	case opStanding:
		return o.standing(ctx, req.Member.ID)
	}
	return refuse("the leader does not know operation %d: upgrade it", req.Op)
}

func (o *office) write(ctx context.Context, req request) reply {
	// An entry that the leader cannot apply would halt it, so it never reaches the log.
	e, err := decodeEntry(req.Entry)
	if err == nil && e.machine != "" {
		_, err = o.node.fsm.machine(e.machine)
	}
	if err != nil {
		return refuse("leader %s: %v", o.node.cfg.ID, err)
	}
	rep := o.commit(ctx, e, req.Entry)
	if rep.State == done && req.Visible && o.audience.publish(ctx, rep.Outcome.At) != nil {
		return reply{State: uncertain}
	}
	return rep
}

// barrier returns once everything logged before it is committed and applied here.
func (o *office) barrier(ctx context.Context) reply {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	e := newEntry("", 1)
	applied, stop := o.node.fsm.watch(e)
	defer stop()
	o.node.raft.Apply(e.encode(), o.node.cfg.diskTimeout)
	return awaitOutcome(ctx, applied)
}

// awaitQuorum waits for a very recent answer from a majority. A leader that has
// lost its followers so refuses a write for certain, instead of leaving it in
// its log with an unknown fate. Under load, replication supplies the answers.
func (o *office) awaitQuorum(ctx context.Context) bool {
	n := o.node
	now := time.Now()
	since := now.Add(-n.cfg.silence() / 150)
	return n.transport.answers.until(ctx, func() bool {
		if o.majorityAnswered(n.servers(), since) {
			return true
		}
		if last := o.lastPoll.Load(); last.Before(since) && o.lastPoll.CompareAndSwap(last, &now) {
			n.raft.VerifyLeader() // for the heartbeats that it sends at once
		}
		return false
	}) == nil && ctx.Err() == nil
}

func (o *office) majorityAnswered(servers []raft.Server, since time.Time) bool {
	margin := 0
	for _, s := range servers {
		switch id := string(s.ID); {
		case s.Suffrage != raft.Voter:
		case id == o.node.cfg.ID || o.node.transport.answeredSince(id, since):
			margin++
		default:
			margin--
		}
	}
	return margin > 0
}

// handOver starts passing leadership to a healthy voter, if there is one.
func (o *office) handOver() bool {
	n := o.node
	servers := n.servers()
	for _, silence := range []time.Duration{n.cfg.ElectionTimeout / 3, n.cfg.silence()} {
		i := slices.IndexFunc(servers, func(s raft.Server) bool {
			return s.Suffrage == raft.Voter && n.transport.answeredSince(string(s.ID), time.Now().Add(-silence))
		})
		if i >= 0 {
			n.raft.LeadershipTransferToServer(servers[i].ID, servers[i].Address)
			return true
		}
	}
	return false
}
