package api

import (
	"context"
	"slices"

	"github.com/agent-reach/reach/cluster"
	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

func (s *Server) addOperatorMethods() {
	s.methods[wire.MethodShift] = action(shift, func(w wire.Shift) string { return w.Service }).needs(registry.RoleAdmin)
	s.methods[wire.MethodClusterRemove] = action(removeHub, func(r wire.HubRemoval) string { return r.Node }).needs(registry.RoleAdmin)
}

func shift(ctx context.Context, s *session, request wire.Shift) (wire.Shift, error) {
	return s.Catalog.Shift(ctx, request)
}

// removeHub takes only a stopped hub. One that ran on would serve calls by rules that no longer reach it.
func removeHub(ctx context.Context, s *session, removal wire.HubRemoval) (none, error) {
	node := removal.Node
	isMember := slices.ContainsFunc(s.Cluster.Status().Members, func(m cluster.MemberStatus) bool { return m.ID == node })
	if !isMember && s.View().Hub(node) == nil {
		return none{}, wire.Refuse(wire.ServiceNotFound, "region %s has no hub %.64q; `reach cluster status` lists them", s.Region, node)
	}
	if link := s.Mesh.Link(s.Region, node); node == s.Node || link != nil && link.Healthy() {
		return none{}, wire.Refuse(wire.Conflict, "hub %s is still running; stop it with SIGTERM first, so that its agents move", node)
	}
	if err := s.Cluster.Remove(ctx, node); err != nil {
		return none{}, catalog.WriteError(err)
	}
	return none{}, s.Catalog.Apply(ctx, registry.Command{Dismiss: &registry.Dismiss{Node: node}})
}
