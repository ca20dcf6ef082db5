package cluster

import (
	"strings"
	"time"

	"github.com/hashicorp/raft"
)

// Status is one member's view of the cluster.
type Status struct {
	ID string `json:"id"`
	// State is "leader", "follower", "candidate" or "shutdown".
	State string `json:"state"`
	// Leader is the leader's id, or empty if none is known.
	Leader       string `json:"leader"`
	Term         uint64 `json:"term"`
	AppliedIndex uint64 `json:"applied_index"`
	CommitIndex  uint64 `json:"commit_index"`
	// LastContact is when a leader was last heard from: now on the leader, zero if never.
	LastContact time.Time      `json:"last_contact,omitzero"`
	Members     []MemberStatus `json:"members"`
}

// MemberStatus describes one member in a Status.
type MemberStatus struct {
	ID      string `json:"id"`
	Address string `json:"address"`
	Voter   bool   `json:"voter"`
}

// Status reads local memory only, so it answers without quorum.
func (n *Node) Status() Status {
	status := Status{
		ID:           n.cfg.ID,
		State:        strings.ToLower(n.raft.State().String()),
		AppliedIndex: n.fsm.applied.Load(),
		LastContact:  n.raft.LastContact(),
	}
	// After a restart, Raft's commit index does not count the snapshot.
	status.CommitIndex = max(n.raft.CommitIndex(), status.AppliedIndex)
	status.Leader, status.Term = n.currentLeader()
	if status.Leader == status.ID {
		status.LastContact = time.Now()
	}
	for _, s := range n.servers() {
		address, _ := n.addressOf(string(s.ID))
		status.Members = append(status.Members, MemberStatus{ID: string(s.ID), Address: address, Voter: s.Suffrage == raft.Voter})
	}
	return status
}
