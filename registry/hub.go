package registry

import "github.com/agent-reach/reach/transport/wire"

// Announce records a hub's addresses. The first one founds the region.
type Announce struct {
	Hub Hub `json:"hub"`
	// Epoch becomes the region's if it has none. It comes from the proposer's clock.
	Epoch uint64 `json:"epoch"`
}

func (a *Announce) apply(d *draft) *wire.Error {
	if d.Epoch == 0 {
		d.Epoch = a.Epoch
		d.putIdentity(&Identity{Name: Founder, Grants: wire.Grants{Roles: []string{RoleAdmin}}, Generation: firstGeneration})
	}
	d.hubs = d.hubs.with(a.Hub.Node, &a.Hub)
	d.touch(true)
	return nil
}

// Dismiss forgets a hub that has left the region.
type Dismiss struct {
	Node string `json:"node"`
}

func (r *Dismiss) apply(d *draft) *wire.Error {
	if d.Hub(r.Node) != nil {
		d.hubs = d.hubs.without(r.Node)
		d.touch(true)
	}
	return nil
}
