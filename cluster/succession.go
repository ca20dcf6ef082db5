package cluster

import (
	"context"
	"errors"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/hashicorp/raft"

	"github.com/agent-reach/reach/internal/sleep"
)

// knocksPerTurn has voters stand one after another, so that they do not split the vote.
const knocksPerTurn = 5

// watchLeader replaces a dead leader without waiting out the election timeout,
// which can then be long enough for a leader that is merely busy. Only the host
// of a dead one says that its port is closed.
func (n *Node) watchLeader() {
	timeout := n.cfg.ElectionTimeout
	// last outlives its term, as the first to stand loses if its log is the shorter.
	last, knocks := "", 0
	for sleep.For(n.ctx, timeout/10) {
		if leader, _ := n.currentLeader(); leader != "" {
			last = leader
		}
		// Giving a vote counts as contact. After three timeouts, Raft's own elections are under way.
		quiet := time.Since(n.raft.LastContact())
		if quiet < timeout/5 || quiet > 3*timeout || n.votersAhead(last) < 0 || !n.portClosed(last) {
			knocks = 0
			continue
		}
		if knocks++; knocks > n.votersAhead(last)*knocksPerTurn {
			n.cfg.Logger.Info("the leader's port is closed; standing for election", "leader", last)
			n.transport.standForElection(n.ctx)
			last = ""
		}
	}
}

// votersAhead is how many stand before this member to succeed a leader, or -1 if it does not stand.
func (n *Node) votersAhead(leader string) int {
	if leader == "" || leader == n.cfg.ID {
		return -1
	}
	heirs := slices.DeleteFunc(slices.Clone(n.servers()), func(s raft.Server) bool { return s.Suffrage != raft.Voter || string(s.ID) == leader })
	return slices.IndexFunc(heirs, func(s raft.Server) bool { return string(s.ID) == n.cfg.ID })
}

func (n *Node) portClosed(id string) bool {
	address, err := n.addressOf(id)
	if err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(n.ctx, n.cfg.ElectionTimeout/4)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err == nil {
		conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}
