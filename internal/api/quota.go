package api

import (
	"context"

	"github.com/agent-reach/reach/router/quota"
	"github.com/agent-reach/reach/transport/peer"
)

func addQuotaMethods(t *table) {
	t.hubs[quota.Method], t.hubs[quota.HeirMethod] = sibling(lendQuota), sibling(serveAsHeir)
}

func serveAsHeir(_ context.Context, s *Server, from peer.Hub, errand quota.Errand) (quota.Report, error) {
	return s.Quota.Serve(from.Node, errand)
}

func lendQuota(_ context.Context, s *Server, _ peer.Hub, ask quota.Ask) (quota.Answer, error) {
	return s.Quota.Answer(ask)
}
