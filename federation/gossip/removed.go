package gossip

import (
	"maps"
	"slices"
)

// SetRemoved names the regions that have been removed, each with its last
// epoch. Their summaries up to that epoch are dropped and never fetched again,
// whoever offers them. Their hubs are neither listed nor sought until a newer
// summary arrives. It does not block, and keeps epochs.
func (n *Node) SetRemoved(epochs map[string]uint64) {
	n.store.mu.Lock()
	defer n.store.mu.Unlock()
	n.store.removed = epochs
	maps.DeleteFunc(n.store.entries, func(_ string, e entry) bool { return n.store.buried(e.stamp) })
}

// Knows reports whether a summary, a living member or a remembered address of the region is held.
func (n *Node) Knows(region string) bool {
	listed := slices.ContainsFunc(n.Regions(), func(r RegionStatus) bool { return r.Region == region })
	return listed || !n.store.gone(region) && n.peers.remembers(region)
}

// present lists the living members, but for those of removed regions.
func (n *Node) present() []member {
	return slices.DeleteFunc(n.members.alive(), func(m member) bool { return n.store.gone(m.region) })
}

// buried reports whether a version is from before its region's removal. The caller holds mu.
func (s *store) buried(version stamp) bool {
	epoch, removed := s.removed[version.Region]
	return removed && version.Epoch <= epoch
}

// gone reports whether a region was removed, and no later one has taken its name.
func (s *store) gone(region string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, removed := s.removed[region]
	_, back := s.entries[region]
	return removed && !back
}

func (p *peers) remembers(region string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Keys(p.known)), func(id hubID) bool { return id.region == region })
}

func (p *peers) forget(gone func(region string) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.known, func(id hubID, _ peer) bool { return gone(id.region) })
}
