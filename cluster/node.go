package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/agent-reach/reach/internal/sleep"
)

// Node is a running member of a cluster.
type Node struct {
	cfg    Config
	ctx    context.Context // ends when the node stops or fails
	cancel context.CancelFunc
	tasks  group
	quiet  *quietLog

	raft      *raft.Raft
	fsm       *fsm
	store     *store
	network   *network
	transport *transport
	links     *links

	reign   atomic.Pointer[reign]
	uploads chan struct{} // a slot for each large command being written

	ready    chan struct{}
	failed   chan error
	failOnce sync.Once
	hung     chan struct{}
	hangOnce sync.Once
	stopped  chan struct{}
	stopErr  error // set before stopped closes
}

// Start opens the data directory and starts the member. It does not wait for
// the others: see Ready.
func Start(cfg Config) (*Node, error) {
	if cfg.Listener == nil {
		return nil, errors.New("a member needs a listener")
	}
	n := newNode(cfg.withDefaults())
	if err := n.open(); err != nil {
		n.disconnect()
		if n.transport != nil {
			n.transport.Close()
		}
		if n.store != nil {
			n.store.Close()
		}
		return nil, err
	}
	n.beginReign("", 0)
	n.tasks.spawn(n.transport.relay)
	n.tasks.spawn(n.followElections)
	n.tasks.spawn(n.watchLeader)
	n.tasks.spawn(n.snapshotWhenLarge)
	n.tasks.spawn(func() { n.checkLineage(n.enter) })
	n.tasks.spawn(func() { n.network.serve(n.serveControl) })
	context.AfterFunc(n.ctx, n.shutDown)
	return n, nil
}

func newNode(cfg Config) *Node {
	n := &Node{
		cfg:     cfg,
		uploads: make(chan struct{}, concurrentUploads),
		ready:   make(chan struct{}),
		failed:  make(chan error, 1),
		hung:    make(chan struct{}),
		stopped: make(chan struct{}),
	}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.quiet = &quietLog{ctx: n.ctx, logger: cfg.Logger, warned: map[string]time.Time{}}
	n.fsm = &fsm{machines: cfg.Machines, fail: n.fail, guard: n.guard(), watchers: map[proposalID][]watcher{}}
	n.network = &network{
		cfg: cfg, ctx: n.ctx, tasks: &n.tasks, quiet: n.quiet,
		raftConns: make(chan net.Conn), conns: map[net.Conn]struct{}{},
	}
	n.links = &links{network: n.network, open: map[string]*link{}}
	return n
}

func (n *Node) open() (err error) {
	if err := n.cfg.validate(); err != nil {
		return err
	}
	if n.store, err = openStore(n.cfg, n.fail); err != nil {
		return err
	}
	n.store.guard = n.guard() // A running node does more about a hang than report it.
	if err := n.loadLineage(); err != nil {
		return fmt.Errorf("read %s: %w", n.cfg.Dir, err)
	}
	logger := n.quiet.forRaft()
	// One snapshot is kept: the log no longer reaches back to an older one.
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(n.cfg.Dir, 1, logger)
	if err != nil {
		return fmt.Errorf("open the snapshots in %s: %w", n.cfg.Dir, err)
	}
	hasData, err := raft.HasExistingState(n.store, n.store, snapshots)
	if err != nil {
		return fmt.Errorf("read %s: %w", n.cfg.Dir, err)
	}
	n.network.admitted.Store(hasData)
	logs, err := raft.NewLogCache(512, n.store)
	if err != nil {
		return err
	}

	// Raft may dial before NewRaft has returned, and these callbacks need n.raft.
	assigned := make(chan struct{})
	defer close(assigned)
	n.network.resolve = func(id string) (string, error) {
		<-assigned
		return n.addressOf(id)
	}
	n.transport = newTransport(n.network, logger, func(id string, term uint64) bool {
		<-assigned
		_, member := n.server(id)
		return member && n.IsLeader() && n.raft.CurrentTerm() == term
	})
	if n.raft, err = raft.NewRaft(n.cfg.raftConfig(logger), n.fsm, logs, n.store, guardedSnapshots{snapshots, n.guard()}, n.transport); err != nil {
		return fmt.Errorf("load %s: %w", n.cfg.Dir, errors.Join(n.fsm.halted, err))
	}
	return nil
}

// Ready is closed once this member has caught up with a leader and has its vote.
// It stays closed if quorum is lost later.
func (n *Node) Ready() <-chan struct{} { return n.ready }

// Failed yields one error if the disk hangs or fails, or a command cannot be
// applied. The node has then left the cluster, and the process should exit.
func (n *Node) Failed() <-chan error { return n.failed }

// Close hands leadership to another member, if this one leads, and stops.
func (n *Node) Close() error {
	if r := n.reign.Load(); r.office != nil && r.ctx.Err() == nil && r.office.handOver() {
		sleep.For(r.ctx, n.cfg.silence())
	}
	return n.stop()
}

// Kill stops the node as a crash would look to the others.
func (n *Node) Kill() { _ = n.stop() }

func (n *Node) stop() error {
	n.disconnect()
	select {
	case <-n.stopped:
		return n.stopErr
	case <-n.hung:
		return errors.New("the log was left open because the hub hangs")
	}
}

func (n *Node) fail(err error) {
	n.failOnce.Do(func() {
		n.disconnect()
		n.failed <- err
	})
}

// disconnect silences the node at once, and sets off shutDown.
func (n *Node) disconnect() {
	n.cancel()
	n.network.Close()
}

func (n *Node) shutDown() {
	defer close(n.stopped)
	err := n.raft.Shutdown().Error()
	n.tasks.close()
	n.stopErr = errors.Join(err, n.store.Close())
}
