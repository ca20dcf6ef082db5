package api

import (
	"time"

	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

// checkVouched accepts a peer's word for its own region's identities only. For
// any other, the peer must show that identity's token. Neither helps one that is revoked.
func (s *Server) checkVouched(from peer.Hub, caller *wire.Caller) *wire.Error {
	if caller == nil {
		return wire.Refuse(wire.Unauthenticated, "hub %s named no caller", from)
	}
	if caller.Region == from.Region {
		return s.Revocations.Check(caller)
	}
	proof, err := s.Keys.VerifyToken(caller.Token, time.Now())
	if err != nil {
		return wire.Refuse(wire.Unauthenticated, "hub %s cannot vouch for %s: %v", from, caller, err)
	}
	if proof.Name != caller.Name || proof.Region != caller.Region || proof.Generation != caller.Generation {
		return wire.Refuse(wire.Unauthenticated, "hub %s showed another identity's token for %s", from, caller)
	}
	if refusal := s.View().RefuseRemoved(proof.Region, proof.Keyed); refusal != nil {
		return refusal
	}
	return s.Revocations.Check(caller)
}
