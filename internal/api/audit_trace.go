package api

import (
	"context"

	"github.com/agent-reach/reach/federation"
	"github.com/agent-reach/reach/internal/trace"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	peerHubTrace    = "reach.peer.trace.hub"
	peerRegionTrace = "reach.peer.trace.region"
)

// traceClaim asks another region for a trace, with the spans of it that this one knows.
type traceClaim struct {
	wire.TraceQuery
	Spans []string `json:"spans"`
}

func viewTrace(ctx context.Context, s *session, query wire.TraceQuery) (wire.Trace, error) {
	if query.TraceID == "" || len(query.TraceID) > wire.MaxIDBytes {
		return wire.Trace{}, wire.Refuse(wire.InvalidPayload, "give a trace_id of 1 to %d bytes, as in the result or error of a call", wire.MaxIDBytes)
	}
	home := s.regionTrace(ctx, query)
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	all := trace.Complete(ctx, home, s.Federation.Names(), func(ctx context.Context, region string, spans []string) trace.Part {
		part, err := federation.Ask[trace.Part](ctx, s.Federation, region, peerRegionTrace, traceClaim{query, spans})
		if err != nil {
			return trace.Missing(region, err, s.linkedHubs(region)...)
		}
		return part
	})
	return trace.Build(query.TraceID, all), nil
}

func discloseTrace(ctx context.Context, s *Server, from peer.Hub, claim traceClaim) (trace.Part, error) {
	return trace.Disclose(s.regionTrace(ctx, claim.TraceQuery), s.Region, from.Region, claim.Spans), nil
}

// regionTrace asks all hubs of this region at once.
func (s *Server) regionTrace(ctx context.Context, query wire.TraceQuery) trace.Part {
	parts, unreachable := askLogKeepers(ctx, s, peerHubTrace, hubTrace, query)
	return trace.Join(append(parts, trace.Part{TraceGaps: wire.TraceGaps{Unreachable: unreachable}})...)
}

func hubTrace(_ context.Context, s *Server, _ peer.Hub, query wire.TraceQuery) (trace.Part, error) {
	return trace.Read(s.Audit, s.Node, query)
}
