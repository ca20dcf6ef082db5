package api

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/agent-reach/reach/internal/doctor"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	peerCheckup = "reach.peer.checkup"
	peerClock   = "reach.peer.clock"
)

func addDoctorMethods(t *table) {
	t.clients[wire.MethodCheckup], t.hubs[peerCheckup] = answer(checkup), sibling(hubCheckup)
	t.hubs[peerClock] = anyHub(func(context.Context, *Server, peer.Hub, none) (time.Time, error) { return time.Now(), nil })
}

func checkup(ctx context.Context, s *session, _ none) (wire.Checkup, error) {
	members := s.Cluster.Status().Members
	result := wire.Checkup{Region: s.Region, Hubs: make([]wire.HubCheckup, len(members))}
	var asking sync.WaitGroup
	asking.Go(func() { result.Clocks = s.readClocks(ctx) })
	for i, member := range members {
		asking.Go(func() {
			hub := &result.Hubs[i]
			if member.ID == s.Node {
				*hub, _ = hubCheckup(ctx, s.Server, peer.Hub{}, none{})
			} else if !s.askAccount(ctx, member.ID, peerCheckup, hub) {
				hub.State = wire.HubUnreachable
			}
			hub.Node, hub.Voter = member.ID, member.Voter
			if hub.AuditProblem != "" && !s.hasRole(registry.RoleAdmin) { // It names files on the hub.
				hub.AuditProblem = "an admin is shown the cause"
			}
		})
	}
	asking.Wait()
	return result, nil
}

func hubCheckup(ctx context.Context, s *Server, from peer.Hub, _ none) (wire.HubCheckup, error) {
	status, statusErr := hubStatus(ctx, s, from, none{})
	regions, regionsErr := federationStatus(ctx, &session{Server: s}, none{})
	hub := wire.HubCheckup{HubStatus: status, Leader: s.Cluster.Status().Leader, Regions: regions.Regions, Expiries: doctor.Expiries(s.Keys, s.Keeper.Public)}
	for _, region := range s.Gossip.Regions() {
		hub.Gossiping = append(hub.Gossiping, region.Alive...)
	}
	if problem := s.Audit.Err(); problem != nil {
		hub.AuditProblem = problem.Error()
	}
	return hub, errors.Join(statusErr, regionsErr)
}

func (s *Server) readClocks(ctx context.Context) []wire.ClockReading {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	clocks := []wire.ClockReading{{Node: s.Node}}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, region := range append(s.Federation.Names(), s.Region) {
		for _, link := range s.Mesh.Links(region) {
			asking.Go(func() {
				var told time.Time
				if asked := time.Now(); link.Request(ctx, peerClock, nil, &told) == nil {
					reading := wire.ReadClock(link.Hub().Node, asked, told)
					mu.Lock()
					defer mu.Unlock()
					clocks = append(clocks, reading)
				}
			})
		}
	}
	asking.Wait()
	return clocks
}
