package gossip

import (
	"log/slog"
	"slices"
	"time"
)

const rejoinInterval = time.Second

// rejoinLoop does what memberlist does not: it keeps knocking on every known
// address without a living member. It never backs off, because a partition of
// any length must heal within seconds; a knock costs one connection attempt.
func (n *Node) rejoinLoop() {
	for {
		n.rememberPeers()
		for _, target := range slices.Concat(n.cfg.Seeds, n.peers.missing(n.members.alive())) {
			n.attempt(target, func() { n.join(target) })
		}
		if !n.tasks.pause(rejoinInterval, nil) {
			return
		}
	}
}

func (n *Node) rememberPeers() {
	n.peers.forget(n.store.gone)
	n.peers.update(n.present(), n.store.all())
}

// attempt runs f in the background unless an attempt with that key is under way.
func (n *Node) attempt(key any, f func()) {
	if _, busy := n.joining.LoadOrStore(key, nil); !busy {
		n.tasks.spawn(func() {
			defer n.joining.Delete(key)
			f()
		})
	}
}

// join resolves target itself, since memberlist's lookups cannot be cancelled
// and it tries a name's addresses one after another.
func (n *Node) join(target string) {
	addrs, err := resolve(n.tasks.ctx, target)
	if err != nil {
		n.log.warn(target, "cannot resolve a gossip peer; will keep trying", "peer", target, "error", err)
		return
	}
	for _, addr := range addrs {
		if addr == n.addr || addr.Addr().IsUnspecified() || n.members.aliveAt(addr) {
			continue
		}
		n.attempt(addr, func() {
			if _, err := n.list.Join([]string{addr.String()}); err != nil {
				n.log.once(slog.LevelDebug, addr.String(), "cannot join a gossip peer; will keep trying", "peer", target, "error", err)
			}
		})
	}
}
