package hub

import "github.com/agent-reach/reach/internal/watch/feed"

// startWatch comes after the endpoints, so that a change is announced once its instances are there.
func (h *Hub) startWatch() error {
	p := &h.parts
	p.Feed = feed.New(feed.Config{
		Region: p.Region, View: p.View, Policy: p.Rules.Policy, Instances: &h.instances, Regions: p.Federation.Names, Links: p.Mesh.Links,
	})
	p.Federation.Observe(p.Feed.Heard)
	h.store.Observe(p.Feed.Follow)
	h.duties = append(h.duties, p.Feed.Run)
	return nil
}
