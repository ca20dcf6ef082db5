package cluster

import (
	"context"

	"github.com/hashicorp/raft"
)

// reign is a period in which this member's idea of the leader does not change.
type reign struct {
	leader string // empty while none is known
	term   uint64
	ctx    context.Context // ends with the reign
	end    context.CancelFunc
	office *office // set if this member is the leader
}

func (n *Node) beginReign(leader string, term uint64) {
	r := &reign{leader: leader, term: term}
	r.ctx, r.end = context.WithCancel(n.ctx)
	if leader == n.cfg.ID {
		r.office = newOffice(r.ctx, n, term)
	}
	if previous := n.reign.Swap(r); previous != nil {
		previous.end()
	}
}

// followElections starts a reign whenever Raft's leader changes.
func (n *Node) followElections() {
	var changed signal
	n.raft.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		if _, ok := o.Data.(raft.LeaderObservation); ok {
			changed.notify()
		}
		return false
	}))
	_ = changed.until(n.ctx, func() bool {
		leader, term := n.currentLeader()
		if r := n.reign.Load(); leader != r.leader || leader != "" && term != r.term {
			n.beginReign(leader, term)
			if leader != "" {
				n.cfg.Logger.Info("leader elected", "leader", leader, "term", term)
			}
		}
		return false
	})
}

// currentLeader reads a leader and a term that belong together.
func (n *Node) currentLeader() (string, uint64) {
	for {
		term := n.raft.CurrentTerm()
		if _, id := n.raft.LeaderWithID(); n.raft.CurrentTerm() == term {
			return string(id), term
		}
	}
}

// IsLeader reports whether this member believes that it leads.
func (n *Node) IsLeader() bool { return n.raft.State() == raft.Leader }

// Lead arranges for f to run once in each term that this member leads, after all
// earlier entries are applied. The context ends with the term, and f must then
// return. Lead itself returns at once.
func (n *Node) Lead(f func(ctx context.Context)) {
	n.tasks.spawn(func() {
		for n.ctx.Err() == nil {
			r := n.reign.Load()
			for r.office != nil && r.ctx.Err() == nil {
				if r.office.barrier(r.ctx).State == done {
					f(r.ctx)
					break
				}
			}
			<-r.ctx.Done()
		}
	})
}
