package cluster

import (
	"fmt"
	"time"

	"github.com/hashicorp/raft"

	"github.com/agent-reach/reach/internal/watchdog"
)

// applyFactor is how much longer than a disk write a state machine may take,
// since it may have a large command to compile on a busy processor.
const applyFactor = 6

// guard watches the work that Raft waits for without limit. Left alone, a leader
// whose disk or state machine hangs would keep sending heartbeats and block the region.
type guard struct {
	timeout     time.Duration
	beforeWrite func() error
	giveUp      func(error)
}

func (n *Node) guard() guard { return guard{n.cfg.diskTimeout, n.cfg.beforeWrite, n.GiveUp} }

// disk runs one operation on the disk.
func (g guard) disk(what string, operation func() error) error {
	defer watchdog.Watch(g.timeout, func() { g.giveUp(fmt.Errorf("%s has hung for %s: check the disk", what, g.timeout)) })()
	if g.beforeWrite != nil {
		if err := g.beforeWrite(); err != nil {
			return err
		}
	}
	return operation()
}

// machines watches a call of the state machines, until done. The zero guard watches nothing.
func (g guard) machines(what string) (done func()) {
	if g.giveUp == nil {
		return func() {}
	}
	limit := applyFactor * g.timeout
	return watchdog.Watch(limit, func() { g.giveUp(fmt.Errorf("%s has hung for %s: check the hub's disk and memory", what, limit)) })
}

// GiveUp fails the node because something hangs, such as another user of its
// disk. Close then no longer waits for the log.
func (n *Node) GiveUp(cause error) {
	n.fail(cause)
	n.hangOnce.Do(func() { close(n.hung) })
}

// Hung is closed once the node has given up.
func (n *Node) Hung() <-chan struct{} { return n.hung }

// guardedSnapshots watches every write of a snapshot. One that merely fails is
// left to Raft, which keeps the log and tries again.
type guardedSnapshots struct {
	raft.SnapshotStore
	guard guard
}

const snapshotWrite = "a write of a snapshot"

func (s guardedSnapshots) Create(version raft.SnapshotVersion, index, term uint64, members raft.Configuration, membersIndex uint64,
	transport raft.Transport,
) (raft.SnapshotSink, error) {
	var sink raft.SnapshotSink
	err := s.guard.disk(snapshotWrite, func() (err error) {
		sink, err = s.SnapshotStore.Create(version, index, term, members, membersIndex, transport)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &guardedSink{SnapshotSink: sink, guard: s.guard}, nil
}

type guardedSink struct {
	raft.SnapshotSink
	guard guard
	size  int
}

// slowestDisk, in bytes a second, sets how much longer a large snapshot may take to reach the disk.
const slowestDisk = 4 << 20

func (s *guardedSink) Write(p []byte) (n int, err error) {
	s.size += len(p)
	err = s.allowing(len(p)).disk(snapshotWrite, func() (err error) {
		n, err = s.SnapshotSink.Write(p)
		return err
	})
	return n, err
}

func (s *guardedSink) Close() error {
	return s.allowing(s.size).disk(snapshotWrite, s.SnapshotSink.Close)
}

func (s *guardedSink) Cancel() error {
	return s.allowing(s.size).disk(snapshotWrite, s.SnapshotSink.Cancel)
}

func (s *guardedSink) allowing(size int) guard {
	g := s.guard
	g.timeout += time.Duration(size/slowestDisk) * time.Second
	return g
}
