package api

import (
	"context"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	cutOffPoll = 250 * time.Millisecond
	// sendAwayAfter outlasts an election and a brief loss of packets.
	sendAwayAfter = 1500 * time.Millisecond
	// sendAwayEvery covers the clients that came since, or found no better hub.
	sendAwayEvery = 30 * time.Second
)

// cutOff reports whether this hub has no leader and reaches no majority of its
// region. It cannot tell whether the others are down or go on without it, so it
// keeps serving what it can, and lets those who have a choice try another hub.
func (s *Server) cutOff() bool {
	raft := s.Cluster.Status()
	if raft.Leader != "" {
		return false
	}
	reached := 1
	for _, link := range s.Mesh.Links(s.Region) {
		if link.Healthy() {
			reached++
		}
	}
	return 2*reached <= len(raft.Members)
}

// passOn marks a refusal that a sibling might not give, so that the region which asked tries one.
func (s *Server) passOn(err error) error {
	if err == nil {
		return nil
	}
	refusal := wire.Classify(err)
	if refusal.Executed != wire.No {
		return err
	}
	switch refusal.Reason {
	case wire.Overloaded:
		refusal.Declined = refusal.Declined || s.Audit.Err() != nil
	case wire.NoAvailableAgent, wire.ServiceNotFound, wire.NoQuorum:
		refusal.Declined = refusal.Declined || s.cutOff()
	default:
	}
	return refusal
}

// SendAwayWhileCutOff asks clients to move while this hub is cut off from its
// region, until ctx ends. One that finds no other hub comes back, and loses no call.
func (s *Server) SendAwayWhileCutOff(ctx context.Context) {
	poll := time.NewTicker(cutOffPoll)
	defer poll.Stop()
	for left := sendAwayAfter; ; {
		select {
		case <-poll.C:
		case <-ctx.Done():
			return
		}
		if !s.cutOff() {
			left = sendAwayAfter
		} else if left -= cutOffPoll; left <= 0 {
			left = sendAwayEvery
			s.sendAway(ctx)
		}
	}
}

func (s *Server) sendAway(ctx context.Context) {
	s.Logger.Warn("this hub reaches no majority of its region, and asks its clients to try another; check the network and the other hubs")
	ctx, cancel := context.WithTimeout(ctx, movingTime)
	defer cancel()
	var asking sync.WaitGroup
	for _, session := range s.connected() {
		if session.client.moves {
			asking.Go(func() { _ = session.conn.Drain(ctx) }) // One that does not answer stays.
		}
	}
	asking.Wait()
}
