package api

import (
	"context"
	"time"

	"github.com/agent-reach/reach/cluster"
	"github.com/agent-reach/reach/internal/fanout"
	"github.com/agent-reach/reach/internal/version"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	peerStatus    = "reach.peer.status"
	statusTimeout = time.Second
)

func addStatusMethods(t *table) {
	t.clients[wire.MethodClusterStatus], t.hubs[peerStatus] = answer(clusterStatus), sibling(hubStatus)
	t.clients[wire.MethodFederationStatus] = answer(federationStatus)
	t.clients[wire.MethodMap], t.hubs[peerOutlook] = answer(federationMap), anyHub(outlook)
}

func hubStatus(_ context.Context, s *Server, _ peer.Hub, _ none) (wire.HubStatus, error) {
	raft, view := s.Cluster.Status(), s.View()
	return wire.HubStatus{
		State: raft.State, Term: raft.Term, Version: version.Current(), Leaving: s.Retiring.Err() != nil, Unready: s.Ready() != nil,
		Index: view.Index, StateHash: view.Hash(), Services: view.ServiceCount(), Connections: s.Connections(),
	}, nil
}

// clusterStatus asks each hub of the region for its own account.
func clusterStatus(ctx context.Context, s *session, _ none) (wire.ClusterStatus, error) {
	raft := s.Cluster.Status()
	hubs := fanout.Map(raft.Members, func(member cluster.MemberStatus) (hub wire.HubStatus) {
		if member.ID == s.Node {
			hub, _ = hubStatus(ctx, s.Server, peer.Hub{}, none{})
		} else if link := s.Mesh.Link(s.Region, member.ID); link == nil || link.Request(ctx, peerStatus, nil, &hub) != nil {
			hub.State = wire.HubUnreachable
		}
		hub.Node, hub.Voter = member.ID, member.Voter
		if known := s.View().Hub(member.ID); known != nil {
			hub.API = known.API
		}
		return hub
	})
	return wire.ClusterStatus{Region: s.Region, Node: s.Node, Leader: raft.Leader, Hubs: hubs}, nil
}

func federationStatus(_ context.Context, s *session, _ none) (wire.FederationStatus, error) {
	status := wire.FederationStatus{Node: s.Node}
	for _, known := range s.Gossip.Regions() {
		region := wire.RegionStatus{Region: known.Region, Local: known.Region == s.Region}
		region.Reachable = region.Local || s.Federation.Reachable(known.Region)
		if summary := known.Summary; summary != nil {
			region.Services, region.Epoch, region.Counter = len(summary.Services), summary.Epoch, summary.Counter
			region.SummaryAge = wire.Duration(time.Since(known.Received).Round(time.Millisecond))
		}
		for _, link := range s.Mesh.Links(known.Region) {
			region.Links = append(region.Links, linkStatus(link))
		}
		status.Regions = append(status.Regions, region)
	}
	return status, nil
}

func linkStatus(link *peer.Link) wire.LinkStatus {
	return wire.LinkStatus{
		Node: link.Hub().Node, Address: link.Address(), Up: link.Healthy(), Problem: link.Problem(),
		RTTMS: float64(link.RTT().Microseconds()) / 1000,
	}
}
