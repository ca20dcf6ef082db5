package gossip

import (
	"log/slog"
	"net/netip"
	"sync"

	"github.com/hashicorp/memberlist"
)

const maxSends = 256

type delivery struct {
	to     netip.AddrPort
	region string
}

// sends tracks bodies on their way out. Each delivery has its own goroutine,
// so a frozen peer delays nobody else, and its requests coalesce meanwhile.
type sends struct {
	mu sync.Mutex
	// wanted is the version the peer last said it holds, or the zero stamp
	// once that request has been taken up.
	wanted map[delivery]stamp
}

func (n *Node) requested(by netip.AddrPort, theirs stamp) {
	if !n.store.get(theirs.Region).stamp.after(theirs) {
		return
	}
	d := delivery{by, theirs.Region}
	n.sends.mu.Lock()
	defer n.sends.mu.Unlock()
	if _, running := n.sends.wanted[d]; !running {
		if len(n.sends.wanted) >= maxSends {
			return // the peer asks again at the next announcement
		}
		n.tasks.spawn(func() { n.sendLoop(d) })
	}
	n.sends.wanted[d] = theirs
}

func (n *Node) sendLoop(d delivery) {
	peer := &memberlist.Node{Addr: d.to.Addr().AsSlice(), Port: d.to.Port()}
	var sent stamp
	for {
		theirs, ok := n.sends.take(d)
		if !ok {
			return
		}
		e := n.store.get(d.region)
		if !e.stamp.after(theirs) || !e.stamp.after(sent) {
			continue
		}
		if err := n.list.SendReliable(peer, e.raw); err != nil {
			n.log.once(slog.LevelDebug, d.to.String(), "cannot send a summary", "to", d.to, "error", err)
			continue
		}
		sent = e.stamp
	}
}

// take returns the waiting request, or else ends the delivery.
func (s *sends) take(d delivery) (stamp, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	theirs := s.wanted[d]
	if theirs == (stamp{}) {
		delete(s.wanted, d)
		return theirs, false
	}
	s.wanted[d] = stamp{}
	return theirs, true
}
