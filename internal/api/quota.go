package api

import (
	"context"

	"github.com/agent-reach/reach/router/quota"
	"github.com/agent-reach/reach/transport/peer"
)

// QuotaParts count calls against quotas and rate limits.
type QuotaParts struct {
	Quota *quota.Ledger
}

func (s *Server) addQuotaMethods() { s.peerMethods[quota.Method] = sibling(lendQuota) }

func lendQuota(_ context.Context, s *Server, _ peer.Hub, ask quota.Ask) (quota.Answer, error) {
	return s.Quota.Answer(ask)
}
