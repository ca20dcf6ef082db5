package api

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/internal/fanout"
	"github.com/agent-reach/reach/internal/trace"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	peerAuditRead   = "reach.peer.audit.read"
	peerAuditVerify = "reach.peer.audit.verify"

	// logKeeperTimeout leaves a region time to say, within askTimeout, which of its hubs is silent.
	logKeeperTimeout = 2 * time.Second
)

func addAuditMethods(t *table) {
	for name, m := range map[string]method{
		wire.MethodTrace:       answer(viewTrace),
		wire.MethodAuditHubs:   answer(auditHubs),
		wire.MethodAuditRead:   answer(readAudit),
		wire.MethodAuditVerify: answer(verifyAudit),
		wire.MethodTraffic:     answer(countTraffic),
		wire.MethodRecentCalls: answer(recentCalls),
	} {
		t.clients[name] = m.needs(registry.RoleAdmin, registry.RoleAuditor)
	}
	t.hubs[peerAuditRead] = sibling(readAuditHere)
	t.hubs[peerAuditVerify] = sibling(verifyAuditHere)
	t.hubs[peerTraffic] = sibling(countTrafficHere)
	t.hubs[peerRecentCalls] = sibling(recentCallsHere)
	t.hubs[peerHubTrace] = sibling(hubTrace)
	t.hubs[peerRegionTrace] = anyHub(discloseTrace)
}

// logKeepers names the hubs of this region.
func (s *Server) logKeepers() []string {
	hubs := append(s.linkedHubs(s.Region), s.Node)
	slices.Sort(hubs)
	return hubs
}

func (s *Server) linkedHubs(region string) (hubs []string) {
	for _, link := range s.Mesh.Links(region) {
		hubs = append(hubs, link.Hub().Node)
	}
	return hubs
}

// askLogKeeper puts a question to one hub of this region, which may be this one.
func askLogKeeper[Q, R any](ctx context.Context, s *Server, hub, method string, here func(context.Context, *Server, peer.Hub, Q) (R, error), query Q) (result R, err error) {
	if hub == s.Node {
		return here(ctx, s, peer.Hub{}, query)
	}
	link := s.Mesh.Link(s.Region, hub)
	if link == nil {
		return result, wire.Refuse(wire.InvalidPayload, "region %s has no hub %.64q; its hubs are %s", s.Region, hub, strings.Join(s.logKeepers(), ", "))
	}
	// As a stream, a large answer does not hold up the link's other requests.
	err = link.Stream(ctx, method, query, &result, wire.ProgressFunc(func(jsontext.Value) {}))
	switch {
	case err == nil || errors.Is(err, wire.InvalidPayload):
		return result, err
	case ctx.Err() != nil:
		return result, wire.Refuse(wire.Timeout, "hub %s did not answer in time", hub)
	default:
		return result, wire.Refuse(wire.NoAvailableAgent, "%s", wire.Classify(err).Message)
	}
}

// askLogKeepers asks all hubs of this region at once, and names those that gave no answer.
func askLogKeepers[Q, R any](ctx context.Context, s *Server, method string, here func(context.Context, *Server, peer.Hub, Q) (R, error), query Q) (results []R, unreachable []wire.UnreachableHub) {
	ctx, cancel := context.WithTimeout(ctx, logKeeperTimeout)
	defer cancel()
	hubs := s.logKeepers()
	answers, errs := fanout.Try(hubs, func(hub string) (R, error) { return askLogKeeper(ctx, s, hub, method, here, query) })
	for i, hub := range hubs {
		if errs[i] == nil {
			results = append(results, answers[i])
		} else {
			unreachable = append(unreachable, trace.Missing(s.Region, errs[i], hub).Unreachable...)
		}
	}
	return results, unreachable
}

func logFilter(f wire.AuditFilter) audit.Filter {
	return audit.Filter{Since: f.Since, Until: f.Until, From: f.From, Service: f.Service, Status: f.Status}
}

func auditHubs(_ context.Context, s *session, _ none) (wire.AuditHubs, error) {
	return wire.AuditHubs{Hubs: s.logKeepers()}, nil
}

func readAudit(ctx context.Context, s *session, query wire.AuditQuery) (wire.AuditPage, error) {
	return askLogKeeper(ctx, s.Server, query.Hub, peerAuditRead, readAuditHere, query)
}

func readAuditHere(_ context.Context, s *Server, _ peer.Hub, query wire.AuditQuery) (page wire.AuditPage, err error) {
	filter := logFilter(query.AuditFilter)
	filter.Stop = query.Stop
	var entries []audit.Entry
	if query.Last != nil {
		entries, page.Next, err = s.Audit.Last(filter, *query.Last)
	} else {
		entries, page.Next, err = s.Audit.Read(filter, query.Cursor, 0)
	}
	if errors.Is(err, audit.ErrCursor) {
		return page, wire.Refuse(wire.InvalidPayload, "%v", err)
	}
	for i := range entries {
		page.Lines = append(page.Lines, string(entries[i].Raw))
	}
	page.End = s.Audit.End()
	return page, err
}

func verifyAudit(ctx context.Context, s *session, query wire.AuditHub) (audit.Report, error) {
	return askLogKeeper(ctx, s.Server, query.Hub, peerAuditVerify, verifyAuditHere, none{})
}

func verifyAuditHere(_ context.Context, s *Server, _ peer.Hub, _ none) (audit.Report, error) {
	return s.Audit.Verify()
}
