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

// revoked says why the session's standing has ended.
func (s *session) revoked() *wire.Error { return wire.Classify(context.Cause(s.standing)) }

// revocable is a session whose work ends with its credentials.
type revocable struct{ *session }

// Handle leaves a WebSocket's calls to end with their connection, which costs them nothing.
func (r revocable) Handle(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	if r.conn != nil {
		return r.session.Handle(ctx, call)
	}
	return untilRevoked(ctx, r.session, r.session.Handle, call)
}

func (r revocable) Serve(ctx context.Context, request *wire.Request) (any, error) {
	if r.standing.Err() != nil {
		return nil, r.revoked()
	}
	return untilRevoked(ctx, r.session, r.session.Serve, request)
}

// untilRevoked cancels work when the session is revoked, and gives that as the reason.
func untilRevoked[P, R any](ctx context.Context, s *session, work func(context.Context, P) (R, error), params P) (R, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.standing, cancel)()
	result, err := work(ctx, params)
	if err != nil && s.standing.Err() != nil {
		failure, cause := wire.Classify(err), s.revoked()
		failure.Reason, failure.Message = cause.Reason, cause.Message
		return result, failure
	}
	return result, err
}
