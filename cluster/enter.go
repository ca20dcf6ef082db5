package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/agent-reach/reach/internal/sleep"
)

// enter takes this member from start to ready.
func (n *Node) enter() {
	n.tasks.spawn(n.watchStanding)
	n.Lead(n.callAbsent)
	if !n.network.admitted.Load() {
		if len(n.others()) == 0 { // With nobody to ask, it listens for a leader that misses it.
			sleep.For(n.ctx, n.cfg.silence())
		}
		if !n.keepTrying("waiting to found or join the cluster", n.gainAdmission) {
			return
		}
		n.network.admitted.Store(true)
	}
	if n.keepTrying("waiting to catch up with a leader", n.catchUp) {
		close(n.ready)
	}
}

// keepTrying repeats step until it succeeds, and says why if that takes long.
func (n *Node) keepTrying(waiting string, step func() error) bool {
	for start, wait := time.Now(), retryPause; ; {
		err := step()
		if err == nil {
			return true
		}
		if time.Since(start) > n.cfg.patience() {
			n.quiet.warn(waiting, "reason", err)
			wait = 5 * retryPause
		}
		if !sleep.For(n.ctx, wait) {
			return false
		}
	}
}

// gainAdmission lets a member with no data in. It cannot tell a first start from
// a wiped disk, so it founds the cluster only when every other founder says that
// there has never been an election. If there has, the leader must admit it.
func (n *Node) gainAdmission() error {
	var obstacle error
	for _, id := range n.others() {
		rep := n.askMember(n.ctx, id, request{Op: opProbe})
		switch {
		case rep.State != done:
			address, _ := n.addressOf(id)
			obstacle = cmp.Or(obstacle, fmt.Errorf("founder %s at %s does not answer: %s", id, address, rep.Reason))
		case rep.Used:
			if rep = n.askMember(n.ctx, id, request{Op: opSponsor, Member: n.self()}); rep.State == done {
				n.cfg.Logger.Info("admitted to the existing cluster", "through", id)
				return nil
			}
			obstacle = fmt.Errorf("this member has no data, and the existing cluster has not admitted it: %s", rep.Reason)
		}
	}
	if obstacle != nil {
		return obstacle
	}
	if n.cfg.Join {
		return fmt.Errorf("the founders have not elected a leader for %s to join", n.cfg.ID)
	}
	return n.found()
}

func (n *Node) askMember(ctx context.Context, id string, req request) reply {
	ctx, cancel := context.WithTimeout(ctx, rpcTimeout)
	defer cancel()
	return n.links.call(ctx, id, req)
}

func (n *Node) found() error {
	var founders raft.Configuration
	for _, m := range n.cfg.Members {
		founders.Servers = append(founders.Servers, raft.Server{ID: raft.ServerID(m.ID), Address: raft.ServerAddress(m.Address)})
	}
	// Each founder writes the first entry itself, so all must write the same one.
	slices.SortFunc(founders.Servers, func(a, b raft.Server) int { return cmp.Compare(a.ID, b.ID) })
	return n.raft.BootstrapCluster(founders).Error()
}

// catchUp first applies a new barrier, which shows that this member holds all
// that a real leader has committed, and only then asks to be counted on.
func (n *Node) catchUp() error {
	barrier := request{Op: opWrite, Entry: newEntry("", 1).encode()}
	for _, req := range []request{barrier, {Op: opAnnounce, Member: n.self()}} {
		out, _, err := n.askLeader(n.ctx, req)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(n.ctx, attemptTimeout)
		err = n.fsm.reach(ctx, out.At.Index)
		cancel()
		if err != nil {
			return fmt.Errorf("applied %d of %d entries", n.fsm.applied.Load(), out.At.Index)
		}
	}
	return nil
}

func (n *Node) self() Member { return Member{ID: n.cfg.ID, Address: n.cfg.Advertise} }
