package cluster

import (
	"testing"
	"time"
)

// The followers' election timeout is far away, so only the closed port can start an election.
func TestDeadLeaderStartsAnElectionBeforeItsTimeIsUp(t *testing.T) {
	t.Parallel()
	r := newRegion(t, 3)
	r.adjust = func(c *Config) { c.ElectionTimeout = time.Second }
	r.start(r.hubs...)
	r.ready(r.hubs...)
	leader, followers := r.roles()
	r.write(leader, "before", r.hubs...)
	for _, h := range followers {
		config := h.raft.ReloadableConfig()
		config.HeartbeatTimeout, config.ElectionTimeout = time.Hour, time.Hour
		if err := h.raft.ReloadConfig(config); err != nil {
			t.Fatal(err)
		}
	}
	term := leader.raft.CurrentTerm()
	leader.Kill()
	r.eventually("an election begins", func() bool { return followers[0].raft.CurrentTerm() > term })
}
