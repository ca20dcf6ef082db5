package api

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/agent-reach/reach/cluster"
	"github.com/agent-reach/reach/federation"
	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	peerSighting = "reach.peer.sighting"
	// sightingTimeout is how long a region has to show that it is alive.
	sightingTimeout = time.Second
)

func addRegionMethods(t *table) {
	t.clients[wire.MethodFederationRemove] = action(removeRegion, func(r wire.RegionRemoval) string { return r.Region }).needs(registry.RoleAdmin)
	t.hubs[peerSighting] = anyHub(sight)
}

// sighting is what one region can tell of another.
type sighting struct {
	Known   bool `json:"known"`
	Answers bool `json:"answers"`
}

// sight asks the region something, since a link counts as healthy for a moment after its hub has stopped.
func sight(ctx context.Context, s *Server, _ peer.Hub, of wire.RegionRemoval) (sighting, error) {
	ctx, cancel := context.WithTimeout(ctx, sightingTimeout)
	defer cancel()
	_, _ = federation.Ask[none](ctx, s.Federation, of.Region, federation.MethodDescribe, wire.ServiceQuery{}) // Only the wait matters.
	return sighting{Known: s.Gossip.Knows(of.Region), Answers: s.Federation.Reachable(of.Region)}, nil
}

// removeRegion acts in this region only, as an admin's role holds nowhere else.
func removeRegion(ctx context.Context, s *session, removal wire.RegionRemoval) (wire.RegionRemoved, error) {
	name := removal.Region
	if name == s.Region {
		return wire.RegionRemoved{}, wire.Refuse(wire.Conflict, "region %s cannot remove itself; use the admin credentials of each region that stays", name)
	}
	known := s.Gossip.Knows(name)
	if !known && !slices.ContainsFunc(slices.Collect(s.View().RemovedRegions()), func(r *registry.RemoveRegion) bool { return r.Region == name }) {
		return wire.RegionRemoved{}, wire.Refuse(wire.ServiceNotFound, "region %s knows no region %.64q; `reach federation status` lists them", s.Region, name)
	}
	removed, witness := s.survey(ctx, removal)
	if !known {
		return removed, nil
	}
	if witness != "" && !removal.Force {
		return removed, wire.Refuse(wire.Conflict, "region %s is still running: it answers region %s; stop its hubs first, or pass --force to cut it off", name, witness)
	}
	if err := s.Cluster.Require(ctx, cluster.FeatureRegionRemoval); err != nil {
		return removed, catalog.WriteError(err)
	}
	command := &registry.RemoveRegion{Region: name, At: time.Now().Unix()}
	if summary := s.Federation.Summary(name); summary != nil {
		command.Epoch = summary.Epoch
	}
	return removed, s.Catalog.Apply(ctx, registry.Command{RemoveRegion: command})
}

// survey asks every other region about the one to be removed. witness is a region to which it still answers.
func (s *Server) survey(ctx context.Context, removal wire.RegionRemoval) (removed wire.RegionRemoved, witness string) {
	ctx, cancel := context.WithTimeout(ctx, 3*sightingTimeout)
	defer cancel()
	others := slices.DeleteFunc(s.otherRegions(), func(region string) bool { return region == removal.Region })
	sightings, errs := make([]sighting, len(others)), make([]error, len(others))
	var asking sync.WaitGroup
	for i, region := range others {
		asking.Go(func() {
			sightings[i], errs[i] = federation.Ask[sighting](ctx, s.Federation, region, peerSighting, removal)
		})
	}
	if own, _ := sight(ctx, s, peer.Hub{}, removal); own.Answers {
		witness = s.Region
	}
	asking.Wait()

	removed = wire.RegionRemoved{Region: removal.Region, RemovedIn: []string{s.Region}}
	for i, region := range others {
		switch {
		case errs[i] != nil:
			removed.Unreached = append(removed.Unreached, region)
		case sightings[i].Known:
			removed.StillIn = append(removed.StillIn, region)
		default:
			removed.RemovedIn = append(removed.RemovedIn, region)
		}
		if witness == "" && sightings[i].Answers {
			witness = region
		}
	}
	return removed, witness
}

// ExpelRemoved disconnects the visitors from regions that have been removed.
func (s *Server) ExpelRemoved() {
	for _, session := range s.connected() {
		if refusal := s.View().RefuseRemoved(session.proof.Region, session.proof.Keyed); refusal != nil {
			session.disconnect(refusal.Message)
		}
	}
}
