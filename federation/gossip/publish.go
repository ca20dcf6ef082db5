package gossip

import (
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

const (
	// After sealing a summary the publisher rests for a multiple of the time
	// that took, so constant change costs a fixed share of a core here and at
	// every receiver.
	restFactor = 9
	minRest    = 25 * time.Millisecond
	maxRest    = 500 * time.Millisecond

	repairInterval  = time.Second
	repairFanout    = 12
	stampsPerPacket = 8 // keeps a packet under 1,400 bytes
)

// outbox holds the newest summary given to Publish.
type outbox struct {
	filled signal

	mu     sync.Mutex
	latest *Summary
}

// Publish makes s this region's summary, whatever s.Region says. It never
// blocks, and of a burst only the newest is sent. An older version than the
// last is ignored. The same version is signed afresh, as a renewed certificate
// requires, but hubs that hold it do not fetch it again.
func (n *Node) Publish(s Summary) {
	s.Region = n.cfg.Region
	n.outbox.mu.Lock()
	defer n.outbox.mu.Unlock()
	if n.outbox.latest == nil || !n.outbox.latest.stamp().after(s.stamp()) {
		n.outbox.latest = &s
		n.outbox.filled.raise()
	}
}

func (n *Node) publishLoop() {
	for n.tasks.await(n.outbox.filled) {
		n.outbox.mu.Lock()
		s := n.outbox.latest
		n.outbox.mu.Unlock()

		began := time.Now()
		raw, err := n.codec.seal(s)
		if err != nil {
			n.log.once(slog.LevelError, "", "cannot publish this region's summary; will keep trying", "error", err)
			n.outbox.filled.raise()
			n.tasks.pause(repairInterval, nil)
			continue
		}
		rest := min(max(restFactor*time.Since(began), minRest), maxRest)
		n.keep(s, raw)
		// Straight to each member: memberlist's broadcasts wait for its next
		// round, and waste their few transmissions on the dead.
		for _, m := range n.members.alive() {
			if m.region != n.cfg.Region {
				n.tell(m.addr, kindAnnounce, s.stamp())
			}
		}
		n.tasks.pause(rest, nil)
	}
}

// announceLoop repairs lost packets and briefs newcomers by telling a sample
// of members every version held here.
func (n *Node) announceLoop() {
	for n.tasks.pause(repairInterval, n.members.changed) {
		others := slices.DeleteFunc(n.members.alive(), func(m member) bool { return m.addr == n.addr })
		rand.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
		stamps := n.store.stamps()
		for _, m := range others[:min(len(others), repairFanout)] {
			n.tell(m.addr, kindAnnounce, stamps...)
		}
		n.tasks.pause(minRest, nil)
	}
}

// tell sends a notice over UDP, so no peer can make it wait.
func (n *Node) tell(to netip.AddrPort, kind byte, stamps ...stamp) {
	for chunk := range slices.Chunk(stamps, stampsPerPacket) {
		raw, err := encodeNotice(kind, notice{n.addr, chunk})
		if err == nil {
			err = n.list.SendToAddress(memberlist.Address{Addr: to.String()}, raw)
		}
		if err != nil {
			n.log.once(slog.LevelDebug, to.String(), "cannot send a gossip packet", "to", to, "error", err)
		}
	}
}
