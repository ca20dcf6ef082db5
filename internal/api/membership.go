package api

import (
	"context"
	"slices"

	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

const peerRetire = "reach.peer.retire"

func addMembershipMethods(t *table) {
	t.clients[wire.MethodClusterRemove] = action(removeHub, func(r wire.HubRemoval) string { return r.Node }).needs(registry.RoleAdmin)
	t.hubs[peerRetire] = sibling(retire)
}

// removeHub takes a stopped hub out at once. A running one takes itself out
// when it has drained, since its calls need the log and its siblings' links until then.
func removeHub(ctx context.Context, s *session, removal wire.HubRemoval) (wire.HubRemoved, error) {
	node := removal.Node
	removed := wire.HubRemoved{Node: node}
	status, _ := clusterStatus(ctx, s, none{})
	i := slices.IndexFunc(status.Hubs, func(h wire.HubStatus) bool { return h.Node == node })
	if i < 0 && s.View().Hub(node) == nil {
		return removed, wire.Refuse(wire.ServiceNotFound, "region %s has no hub %.64q; `reach cluster status` lists them", s.Region, node)
	}
	if err := checkMajorityWithout(status, node); err != nil {
		return removed, err
	}
	if removed.Leaving = i >= 0 && status.Hubs[i].State != wire.HubUnreachable; removed.Leaving {
		return removed, s.askToRetire(ctx, status.Hubs[i])
	}
	if err := s.Cluster.Remove(ctx, node); err != nil {
		return removed, catalog.WriteError(err)
	}
	return removed, s.Catalog.Apply(ctx, registry.Command{Dismiss: &registry.Dismiss{Node: node}})
}

func checkMajorityWithout(status wire.ClusterStatus, node string) error {
	voters, running := 0, 0
	for _, h := range status.Hubs {
		if h.Node != node && h.Voter {
			if voters++; h.State != wire.HubUnreachable && !h.Leaving {
				running++
			}
		}
	}
	switch {
	case voters == 0:
		return wire.Refuse(wire.Conflict, "%s is the last hub of region %s; add another first, or stop it and run `reach federation remove %[2]s` in the other regions",
			node, status.Region)
	case 2*running <= voters:
		return wire.Refuse(wire.NoQuorum, "removing %s would leave no running majority (%d of %d hubs); start or remove the hubs that are down first",
			node, running, voters)
	default:
		return nil
	}
}

func (s *Server) askToRetire(ctx context.Context, hub wire.HubStatus) error {
	if hub.Node == s.Node {
		s.Retire()
		return nil
	}
	link := s.Mesh.Link(s.Region, hub.Node)
	if link == nil || hub.Version == "" {
		return wire.Refuse(wire.Conflict, "hub %s is still running, and its release cannot leave by itself; stop it with SIGTERM first", hub.Node)
	}
	return link.Request(ctx, peerRetire, nil, nil)
}

func retire(_ context.Context, s *Server, _ peer.Hub, _ none) (none, error) {
	s.Retire()
	return none{}, nil
}
