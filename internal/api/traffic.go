package api

import (
	"context"

	"github.com/agent-reach/reach/internal/traffic"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	peerTraffic     = "reach.peer.audit.traffic"
	peerRecentCalls = "reach.peer.audit.recent"
)

func countTraffic(ctx context.Context, s *session, query wire.TrafficQuery) (wire.Traffic, error) {
	parts, unreachable := askLogKeepers(ctx, s.Server, peerTraffic, countTrafficHere, query)
	all := traffic.Join(parts)
	all.Unreachable = unreachable
	return all, nil
}

func countTrafficHere(_ context.Context, s *Server, _ peer.Hub, query wire.TrafficQuery) (wire.Traffic, error) {
	return traffic.Count(s.Audit, query)
}

func recentCalls(ctx context.Context, s *session, filter wire.AuditFilter) (wire.RecentCalls, error) {
	parts, unreachable := askLogKeepers(ctx, s.Server, peerRecentCalls, recentCallsHere, filter)
	return wire.RecentCalls{Calls: traffic.Newest(parts), Unreachable: unreachable}, nil
}

func recentCallsHere(_ context.Context, s *Server, _ peer.Hub, filter wire.AuditFilter) ([]wire.RecentCall, error) {
	return traffic.Recent(s.Audit, logFilter(filter))
}
