package api

import (
	"context"
	"errors"
	"slices"

	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/internal/endpoints/beats"
	"github.com/agent-reach/reach/internal/endpoints/ping"
	"github.com/agent-reach/reach/internal/fanout"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	peerHeartbeat = "reach.peer.heartbeat"
	peerPing      = "reach.peer.ping"
)

func addHealthMethods(t *table) {
	t.clients[wire.MethodHeartbeat], t.hubs[peerHeartbeat] = answer(heartbeat), answerRegion(heartbeatHere)
	t.clients[wire.MethodPing], t.hubs[peerPing] = answer(pingService), answerRegion(pingHere)
	t.hubs[beats.Method] = sibling(receiveBeats)
	t.hubs[ping.Method] = anyHub(probe)
}

// heartbeat passes a visitor's beat on to its home region, unless the instance is here.
func heartbeat(ctx context.Context, s *session, beat wire.Beat) (none, error) {
	if beat.Instance == "" {
		return none{}, wire.Refuse(wire.InvalidPayload, "give the instance that registering returned")
	}
	_, err := heartbeatHere(ctx, s.Server, s.viewer(), beat)
	if home := s.caller.Load().Region; errors.Is(err, wire.ServiceNotFound) && home != s.Region {
		return askRegion[none](ctx, s, home, peerHeartbeat, beat)
	}
	return none{}, err
}

func heartbeatHere(ctx context.Context, s *Server, v catalog.Viewer, beat wire.Beat) (none, error) {
	if s.Presence.Has(beat.Instance) {
		return none{}, nil
	}
	name := v.Caller.NameIn(s.Region)
	identity := s.View().Identity(name)
	return none{}, s.Endpoints.Beat(ctx, beat.Instance, func(service, owner string) bool {
		// An agent that registers the URL of an operator's endpoint does not become its owner.
		return name == owner || identity.HasRole(registry.RoleAdmin) || owner == "" && (name == service || identity.MayProvide(service))
	})
}

func receiveBeats(_ context.Context, s *Server, from peer.Hub, report beats.Report) (beats.Receipt, error) {
	return s.Endpoints.Beats.Receive(from.Node, report)
}

func probe(ctx context.Context, s *Server, from peer.Hub, agent wire.Beat) (wire.Leg, error) {
	if agent.Instance == "" || from.Region != s.Region {
		return wire.Leg{}, nil
	}
	return s.Presence.Probe(ctx, agent.Instance), nil
}

// pingService tests every region in which the session may see the service.
func pingService(ctx context.Context, s *session, query wire.ServiceQuery) (wire.PingReport, error) {
	regions := slices.DeleteFunc(append([]string{s.Region}, s.Federation.Offering(query.Service, "")...),
		func(region string) bool { return query.Region != "" && query.Region != region })
	parts, failures := fanout.Try(regions, func(region string) (wire.RegionPing, error) { return pingRegion(ctx, s, region, query) })
	report := wire.PingReport{Service: query.Service}
	for i, err := range failures {
		if err == nil {
			report.Regions = append(report.Regions, parts[i])
		} else if !errors.Is(err, wire.ServiceNotFound) {
			return report, err
		}
	}
	if report.Regions == nil {
		return report, wire.Refuse(wire.ServiceNotFound, "there is no service %q that you may see; `reach registry list` shows those you may", query.Service)
	}
	failed, instances := report.Failures()
	report.OK = failed == nil && instances > 0
	return report, nil
}

func pingRegion(ctx context.Context, s *session, region string, query wire.ServiceQuery) (part wire.RegionPing, err error) {
	if region == s.Region {
		return pingHere(ctx, s.Server, s.viewer(), query)
	}
	leg, link := s.Pinger.Region(ctx, region)
	if link != nil {
		ctx, cancel := context.WithTimeout(ctx, ping.Timeout+askTimeout)
		defer cancel()
		err = link.Request(ctx, peerPing, asked[wire.ServiceQuery]{s.viewer(), query}, &part)
	}
	if err != nil && !errors.Is(err, wire.ServiceNotFound) {
		leg.Error, err = wire.Classify(err).Message, nil
	}
	part.Region, part.Link = region, &leg
	return part, err
}

func pingHere(ctx context.Context, s *Server, v catalog.Viewer, query wire.ServiceQuery) (wire.RegionPing, error) {
	detail, err := s.Catalog.Get(v, query)
	if err != nil {
		return wire.RegionPing{}, err
	}
	shown := slices.DeleteFunc(detail.Instances, func(i wire.InstanceStatus) bool { return query.Version != "" && query.Version != i.Version })
	return wire.RegionPing{Region: s.Region, Instances: s.Pinger.Instances(ctx, query.Service, shown)}, nil
}
