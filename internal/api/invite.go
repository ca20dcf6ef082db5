package api

import (
	"context"
	"time"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/internal/invite"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	inviteTTL        = day
	longestInviteTTL = 30 * day
	// joinBytes is all that is read from someone without credentials.
	joinBytes = 4 << 10
)

func makeInvite(ctx context.Context, s *session, request wire.InviteRequest) (wire.Invitation, error) {
	if err := checkEnrolment(request.Name, request.Grants, request.TTL, longestInviteTTL); err != nil {
		return wire.Invitation{}, err
	}
	code, err := invite.New(s.Region, s.View().APIAddresses(), s.Keys.RootsPEM())
	if err != nil {
		return wire.Invitation{}, err
	}
	now := time.Now()
	stored := registry.Invite{
		Hash: invite.Hash(code.Secret), Name: request.Name, Grants: request.Grants, By: s.name(),
		Expires: now.Add(request.TTL.Or(inviteTTL)).UnixMilli(),
	}
	invitation := invitationOf(&stored)
	invitation.Code = code.Encode()
	return invitation, s.Catalog.Apply(ctx, registry.Command{AddInvite: &registry.AddInvite{Invite: stored, Now: now.UnixMilli()}})
}

func invitationOf(i *registry.Invite) wire.Invitation {
	return wire.Invitation{Name: i.Name, Grants: i.Grants, By: i.By, Expires: time.UnixMilli(i.Expires).UTC()}
}

// stranger is a request to /auth without credentials. It can spend an invite and do nothing else.
type stranger struct {
	server *Server
	remote string
}

func (*stranger) Attach(*rpc.Conn, func(string)) {}

func (*stranger) Close() {}

func (s *stranger) Handle(context.Context, *wire.Call) (wire.Reply, error) {
	return wire.Reply{}, s.turnAway()
}

func (s *stranger) turnAway() error {
	return s.server.refuse(authPath, s.remote, wire.Refuse(wire.Unauthenticated,
		"no client certificate was presented and no token was sent; without them there is only %s with a secret and a public_key", wire.MethodJoin))
}

func (s *stranger) Serve(ctx context.Context, request *wire.Request) (any, error) {
	var params wire.JoinRequest
	// A decoding error is not passed on, because it may quote the secret.
	if request.Method != wire.MethodJoin || request.Decode(&params) != nil {
		return nil, s.turnAway()
	}
	hash, now := invite.Hash(params.Secret), time.Now()
	open := s.server.View().Invite(hash, now.UnixMilli())
	if open == nil {
		return nil, s.server.refuse(authPath, s.remote, registry.NoInvite())
	}
	key, err := parsePublicKey(params.PublicKey)
	if err != nil {
		return nil, err
	}
	enrolment, err := s.server.enrol(ctx, open.Name, key, 0, func(generation uint64) registry.Command {
		return registry.Command{Join: &registry.Join{Hash: hash, Generation: generation, Now: now.UnixMilli()}}
	})
	record := audit.Record{
		Time: now, Cost: time.Since(now), From: open.Name, Action: "auth.join", Target: open.Name, Status: "ok",
		Detail: s.remote + ": invited by " + open.By,
	}
	if err != nil {
		failure := wire.Classify(err)
		record.Status, record.Executed = string(failure.Reason), string(failure.Executed)
	}
	s.server.Audit.Write(&record)
	return enrolment, err
}
