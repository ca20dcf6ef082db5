package gossip

import "bytes"

// delegate is how memberlist hands over messages and push/pull state.
type delegate struct{ node *Node }

// NodeMeta is empty: a member's name says all there is to say.
func (delegate) NodeMeta(int) []byte { return nil }

func (delegate) GetBroadcasts(int, int) [][]byte { return nil }

func (d delegate) NotifyMsg(raw []byte) { d.node.tasks.run(func() { d.node.receive(raw) }) }

// LocalState is an announcement, so a join brings both sides up to date.
func (d delegate) LocalState(bool) []byte {
	raw, err := encodeNotice(kindAnnounce, notice{d.node.addr, d.node.store.stamps()})
	if err != nil {
		return nil
	}
	return raw
}

func (d delegate) MergeRemoteState(raw []byte, _ bool) { d.NotifyMsg(raw) }

func (n *Node) receive(raw []byte) {
	if !n.tasks.await(n.started) {
		return
	}
	m, err := parseMessage(raw)
	if err != nil {
		n.log.warn("", "dropped a gossip message", "error", err)
		return
	}
	switch m.kind {
	case kindAnnounce:
		for _, s := range m.notice.Stamps {
			n.offered(m.notice.From, s)
		}
	case kindFetch:
		for _, s := range m.notice.Stamps {
			n.requested(m.notice.From, s)
		}
	case kindBody:
		n.accept(m.body, raw)
	}
}

// wants is false for this hub's own region, whose only source is its Raft state.
func (n *Node) wants(s stamp) bool { return s.Region != n.cfg.Region && n.store.lacks(s) }

func (n *Node) accept(b body, raw []byte) {
	n.opening.Lock()
	defer n.opening.Unlock()
	if !n.wants(b.stamp) || n.tasks.ctx.Err() != nil {
		return
	}
	s, err := n.codec.open(b)
	if err != nil {
		n.log.warn(b.stamp.Region, "refused a summary", "of", b.stamp.Region, "error", err)
		return
	}
	n.keep(s, bytes.Clone(raw))
	n.fetches.delivered(s.Region)
	n.arrived.raise()
}

func (n *Node) keep(s *Summary, raw []byte) {
	if !n.store.put(s, raw) {
		n.log.warn("", "dropped a summary: too many regions", "of", s.Region, "limit", maxRegions)
	}
}

// notifyLoop reads the store instead of a queue, so a slow OnChange holds
// nothing up and nothing piles up behind it.
func (n *Node) notifyLoop() {
	reported := map[string]stamp{}
	for n.tasks.await(n.arrived) {
		for _, e := range n.store.all() {
			if region := e.stamp.Region; region != n.cfg.Region && e.stamp.after(reported[region]) {
				reported[region] = e.stamp
				n.cfg.OnChange(e.summary)
			}
		}
	}
}
