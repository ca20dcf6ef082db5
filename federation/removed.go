package federation

import (
	"maps"

	"github.com/agent-reach/reach/federation/gossip"
)

// SetRemoved names the regions that have been removed, each with its last
// epoch, and drops their summaries, details and links. It keeps epochs.
func (f *Federation) SetRemoved(epochs map[string]uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.removed = epochs
	for name, r := range *f.regions.Load() {
		if f.isRemoved(r.summary) {
			regions := maps.Clone(*f.regions.Load())
			delete(regions, name)
			f.regions.Store(&regions)
			f.mesh.SetPeers(name, nil)
			f.announce(name, r.details.prune(nil))
		}
	}
}

func (f *Federation) isRemoved(summary *gossip.Summary) bool {
	epoch, removed := f.removed[summary.Region]
	return removed && summary.Epoch <= epoch
}
