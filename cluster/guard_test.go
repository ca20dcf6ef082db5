package cluster

import (
	"strings"
	"testing"
	"time"
)

// stuckJournal hangs on one command.
type stuckJournal struct {
	*journal
	until <-chan struct{}
}

func (j stuckJournal) Apply(index uint64, command []byte) ([]byte, error) {
	if string(command) == "hang" {
		<-j.until
	}
	return j.journal.Apply(index, command)
}

func (r *region) wantGivenUp(h *hub, cause string) {
	r.t.Helper()
	if err := r.failure(h); !strings.Contains(err.Error(), cause) {
		r.t.Errorf("failure = %v", err)
	}
	if h.Close() == nil {
		r.t.Error("Close did not say that it left the log open")
	}
}

func TestLeaderWhoseSnapshotHangsGivesWay(t *testing.T) {
	t.Parallel()
	r := newRegion(t, 3)
	r.adjust = func(cfg *Config) { cfg.diskTimeout = 1500 * time.Millisecond }
	r.start(r.hubs...)
	r.ready(r.hubs...)
	leader, others := r.roles()
	r.write(leader, "before", r.hubs...)
	hang := func() error {
		<-t.Context().Done()
		return t.Context().Err()
	}
	leader.disk.Store(&hang)
	leader.tasks.spawn(func() { _ = leader.Snapshot() })
	r.wantGivenUp(leader, "a write of a snapshot has hung")
	r.write(others[0], "after", others[1])
}

func TestMemberWhoseStateMachineHangsGivesWay(t *testing.T) {
	t.Parallel()
	r := newRegion(t, 3)
	stuck, others := r.hubs[0], r.hubs[1:]
	r.adjust = func(cfg *Config) {
		if cfg.ID == stuck.id {
			cfg.diskTimeout, cfg.Machines["journal"] = time.Second, stuckJournal{stuck.journal, t.Context().Done()}
		}
	}
	r.start(r.hubs...)
	r.ready(r.hubs...)
	r.write(others[0], "hang", others[1])
	r.wantGivenUp(stuck, "applying a log entry has hung")
	r.write(others[0], "after", others[1])
}

// Renewal without a leader is limited by the age of this time.
func TestLastContactStandsStillWithoutQuorum(t *testing.T) {
	t.Parallel()
	for _, survivor := range []string{"leader", "follower"} {
		r := startRegion(t, 3)
		last, others := r.roles()
		if survivor == "follower" {
			last, others[0] = others[0], last
		}
		others[0].Kill()
		others[1].Kill()
		r.eventually("the last contact of the "+survivor+" grows old", func() bool {
			heard := last.Status().LastContact
			return !heard.IsZero() && time.Since(heard) > time.Second
		})
	}
}
