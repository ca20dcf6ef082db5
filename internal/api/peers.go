package api

import (
	"context"

	"github.com/agent-reach/reach/federation"
	"github.com/agent-reach/reach/internal/presence"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
)

// viaPeer is the way in of a call that another region forwarded.
const viaPeer = "peer"

func addRoutingMethods(t *table) {
	t.hubs[presence.Method] = sibling(receivePresence)
	t.hubs[federation.MethodDescribe] = anyHub(describe)
}

type peerMethod func(ctx context.Context, s *Server, from peer.Hub, request *wire.Request) (any, error)

// anyHub makes a method that every hub of the federation may use, once this one is open.
func anyHub[P, R any](f func(context.Context, *Server, peer.Hub, P) (R, error)) peerMethod {
	return peerAnswer(f, func(s *Server, _ peer.Hub) error {
		if !s.open.Load() {
			return s.Ready()
		}
		return nil
	})
}

// sibling makes a method for the hubs of this region only.
func sibling[P, R any](f func(context.Context, *Server, peer.Hub, P) (R, error)) peerMethod {
	return peerAnswer(f, func(s *Server, from peer.Hub) error {
		if from.Region != s.Region {
			return wire.Refuse(wire.PermissionDenied, "%s is not a hub of region %s", from, s.Region)
		}
		return nil
	})
}

func peerAnswer[P, R any](f func(context.Context, *Server, peer.Hub, P) (R, error), check func(*Server, peer.Hub) error) peerMethod {
	return func(ctx context.Context, s *Server, from peer.Hub, request *wire.Request) (any, error) {
		if err := check(s, from); err != nil {
			return nil, err
		}
		// Unknown members pass, so that adjacent releases interoperate.
		var params P
		if err := json.Unmarshal(request.Params, &params); err != nil {
			return nil, wire.Refuse(wire.InvalidPayload, "%s: %v", request.Method, err)
		}
		return f(ctx, s, from, params)
	}
}

// PeerService is what the hub named from may ask of this one.
func (s *Server) PeerService(from peer.Hub) rpc.Service {
	service := rpc.Service{Methods: wire.MethodsFunc(func(ctx context.Context, request *wire.Request) (any, error) {
		if m := s.methods.hubs[request.Method]; m != nil {
			return m(ctx, s, from, request)
		}
		return nil, wire.MethodNotFound(request.Method)
	})}
	service.AccountOf = s.accountOf
	if from.Region == s.Region {
		service.Calls = map[string]wire.Handler{wire.MethodDeliver: wire.HandlerFunc(s.deliver)}
	} else {
		service.Calls = map[string]wire.Handler{wire.MethodForward: wire.HandlerFunc(
			func(ctx context.Context, call *wire.Call) (wire.Reply, error) { return s.forwarded(ctx, from, call) })}
	}
	return service
}

func (s *Server) deliver(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	if call.Refusal != nil {
		return wire.Reply{}, call.Refusal
	}
	provider := s.Presence.Provider(call.Instance)
	if provider == nil {
		return wire.Reply{}, wire.Unreachable("the instance has left hub %s", s.Node)
	}
	return s.Router.Deliver(ctx, provider, call)
}

func (s *Server) forwarded(ctx context.Context, from peer.Hub, call *wire.Call) (wire.Reply, error) {
	if !s.open.Load() {
		return wire.Reply{}, s.Ready()
	}
	if err := s.checkVouched(from, call.Caller); err != nil {
		call.Refusal = err
	}
	call.Via = viaPeer
	reply, err := s.Router.Forwarded(ctx, call)
	return reply, s.passOn(err)
}

func receivePresence(_ context.Context, s *Server, from peer.Hub, update presence.Update) (none, error) {
	return none{}, s.Presence.Receive(from.Node, update)
}

func describe(_ context.Context, s *Server, _ peer.Hub, query wire.ServiceQuery) (federation.Description, error) {
	description, err := federation.Describe(s.View().Service(query.Service), s.Router.Instances.Of(query.Service))
	return description, s.passOn(err)
}
