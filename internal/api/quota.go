package api

import (
	"context"

	"github.com/agent-reach/reach/router/quota"
	"github.com/agent-reach/reach/transport/peer"
)

func (s *Server) addQuotaMethods() { s.peerMethods[quota.Method] = sibling(lendQuota) }

func lendQuota(_ context.Context, s *Server, _ peer.Hub, ask quota.Ask) (quota.Answer, error) {
	return s.Quota.Answer(ask)
}
