package api

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/front"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/poll"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	peerPoll = "reach.peer.poll"

	// relayedWaitMS keeps a GET for another hub from holding up this one's shutdown.
	relayedWaitMS = 1000
	// linkCheck is how often a relayed request looks whether its hub still answers.
	linkCheck = 50 * time.Millisecond
)

// OfferPolling sets up long polling. It must be called before other hubs are served.
func (s *Server) OfferPolling() *front.Polling {
	host := poll.NewHost(s.Node, s.Limits.MessageBytes, s.relayPoll)
	s.methods.hubs[peerPoll] = sibling(func(ctx context.Context, _ *Server, _ peer.Hub, request poll.Request) (poll.Answer, error) {
		return host.ServeHere(ctx, request)
	})
	return &front.Polling{Host: host, Identify: s.identify}
}

// identify authenticates one request of a polled connection, even while the hub drains.
func (s *Server) identify(r *http.Request) (string, *budget.Account, error) {
	if !s.open.Load() {
		return "", nil, s.Ready()
	}
	proof, err := s.authenticate(r)
	if err != nil {
		return "", nil, s.refuse(poll.Path, r.RemoteAddr, wire.Refuse(wire.Unauthenticated, "%v", err))
	}
	caller := s.callerOf(proof)
	if _, refusal := s.Revocations.Admit(r.Context(), caller); refusal != nil {
		return "", nil, s.refuse(poll.Path, r.RemoteAddr, refusal)
	}
	account, refusal := s.enter(r, caller)
	if refusal != nil {
		return "", nil, refusal
	}
	return fmt.Sprintf("%s#%d", caller, caller.Generation), account, nil
}

// relayPoll passes on a request that a load balancer brought to the wrong hub.
func (s *Server) relayPoll(ctx context.Context, node string, request poll.Request) (answer poll.Answer, err error) {
	link := s.Mesh.Link(s.Region, node)
	if link == nil {
		return poll.Answer{Ended: fmt.Sprintf("region %s has no hub %.64q", s.Region, node)}, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	request.WaitMS = min(request.WaitMS, relayedWaitMS)
	done := make(chan error, 1)
	go func() { done <- link.Request(ctx, peerPoll, request, &answer) }()
	check := time.NewTicker(linkCheck)
	defer check.Stop()
	for {
		select {
		case <-check.C:
			if !link.Healthy() {
				cancel()
			}
		case err := <-done:
			if err == nil {
				return answer, nil
			}
			if refusal := wire.Classify(err); refusal.Reason == wire.Conflict || refusal.Reason == wire.InvalidPayload {
				return answer, refusal
			}
			return answer, wire.Decline("hub %s, which holds this connection, does not answer; repeat the request, or open a new connection", node)
		}
	}
}
