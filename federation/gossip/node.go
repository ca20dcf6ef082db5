package gossip

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

const leaveTimeout = 300 * time.Millisecond

// Node is one hub's membership of the federation. It is safe for concurrent use.
type Node struct {
	cfg     Config
	addr    netip.AddrPort
	log     *quietLog
	tasks   *tasks
	codec   *codec
	store   *store
	members *members
	peers   *peers

	list    *memberlist.Memberlist
	started chan struct{} // closed once list is set; callbacks can come sooner

	outbox  outbox
	fetches fetches
	sends   sends
	opening sync.Mutex // one body is checked and inflated at a time
	arrived signal
	joining sync.Map // addresses with an attempt under way

	stopOnce sync.Once
	stopErr  error
}

// Start listens and returns. Seeds and remembered peers are joined in the background.
func Start(cfg Config) (*Node, error) {
	n := &Node{
		cfg:     cfg,
		tasks:   newTasks(),
		store:   &store{entries: map[string]entry{}},
		members: &members{changed: newSignal(), living: map[member]struct{}{}},
		started: make(chan struct{}),
		outbox:  outbox{filled: newSignal()},
		fetches: fetches{active: map[string]*fetch{}},
		sends:   sends{wanted: map[delivery]stamp{}},
		arrived: newSignal(),
	}
	n.log = &quietLog{ctx: n.tasks.ctx, logger: cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))}
	if err := n.open(); err != nil {
		n.tasks.cancel()
		return nil, fmt.Errorf("start gossip: %w", err)
	}
	close(n.started)
	n.tasks.spawn(n.publishLoop)
	n.tasks.spawn(n.announceLoop)
	n.tasks.spawn(n.rejoinLoop)
	if cfg.OnChange != nil {
		n.tasks.spawn(n.notifyLoop)
	}
	return n, nil
}

func (n *Node) open() (err error) {
	if err := n.cfg.validate(); err != nil {
		return err
	}
	if n.codec, err = newCodec(n.cfg.Signer); err != nil {
		return err
	}
	if n.peers, err = openPeers(n.cfg.Dir, n.log); err != nil {
		return err
	}
	t, err := listen(n.tasks.ctx, &n.cfg, n.log)
	if err != nil {
		return err
	}
	n.addr = t.addr
	if n.list, err = memberlist.Create(n.memberlistConfig(t)); err != nil {
		n.tasks.cancel()
		return errors.Join(err, t.Shutdown())
	}
	return nil
}

// Addr is the ip:port that other hubs reach this one at.
func (n *Node) Addr() string { return n.addr.String() }

// Regions lists, by name, every region with a summary or a living member,
// this hub's own included.
func (n *Node) Regions() []RegionStatus {
	regions := map[string]RegionStatus{}
	for _, e := range n.store.all() {
		regions[e.stamp.Region] = RegionStatus{Region: e.stamp.Region, Summary: e.summary, Received: e.received}
	}
	for _, m := range n.present() {
		r := regions[m.region]
		r.Region = m.region
		if i, found := slices.BinarySearch(r.Alive, m.node); !found {
			r.Alive = slices.Insert(r.Alive, i, m.node)
		}
		regions[m.region] = r
	}
	return slices.SortedFunc(maps.Values(regions), func(a, b RegionStatus) int { return cmp.Compare(a.Region, b.Region) })
}

// Close says goodbye and stops. Afterwards the ports are free and nothing in
// the Config is called again. Memberlist offers no way to wait for its probe of
// a silent member, whose goroutine can idle for two seconds more.
func (n *Node) Close() error {
	n.stopOnce.Do(func() {
		n.rememberPeers()
		// Members that miss the goodbye find out by probing.
		_ = n.list.Leave(leaveTimeout)
		n.stop()
	})
	return n.stopErr
}

// Kill stops without a goodbye, as a crash would.
func (n *Node) Kill() { n.stopOnce.Do(n.stop) }

func (n *Node) stop() {
	n.tasks.cancel()
	n.stopErr = n.list.Shutdown()
	n.tasks.running.Wait()
}
