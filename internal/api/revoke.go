package api

import (
	"context"

	"github.com/agent-reach/reach/internal/revocation"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

func revoke(ctx context.Context, s *session, request wire.RevokeRequest) (revoked wire.Revoked, err error) {
	name, home, err := s.localName(request.Name)
	if err != nil {
		return revoked, err
	}
	if name == s.name() {
		return revoked, wire.Refuse(wire.Conflict, "%s cannot revoke itself, as it may be the last admin who has credentials; use another admin's credentials", name)
	}
	if err := s.Catalog.Apply(ctx, registry.Command{Revoke: &registry.Revoke{Name: name}}); err != nil {
		return revoked, err
	}
	if revoked.IdentityStatus = s.identityStatus(name); home == "" {
		news := registry.Revocation{Name: name, Generation: revoked.Generation}
		revoked.Reached, revoked.Unreached = revocation.Push(ctx, s.Mesh, s.otherRegions(), news)
	}
	return revoked, nil
}

// receiveRevocation applies the name to the sender's region, so that no region can revoke another's identities.
func receiveRevocation(ctx context.Context, s *Server, from peer.Hub, news registry.Revocation) (revocation.Receipt, error) {
	if from.Region == s.Region {
		return revocation.Receipt{}, wire.Refuse(wire.PermissionDenied, "a region's own revocations go through its log")
	}
	return revocation.Receipt{Stored: s.Revocations.Hear(ctx, from.Region, []registry.Revocation{news})}, nil
}

func listRevocations(_ context.Context, s *Server, _ peer.Hub, query revocation.Query) (revocation.Page, error) {
	return s.Revocations.Page(query), nil
}
