package console

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/router/policy/syntax"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

// requestTimeout lets a page say that a hub is silent, rather than wait with it.
const requestTimeout = 15 * time.Second

// Hub is the operator's connection, which moves to another hub when it has to.
type Hub interface {
	wire.Handler
	Request(ctx context.Context, method string, params, result any) error
}

// relay lends the operator's identity for what the pages do, and for nothing else.
// Params and results pass as bytes, so numbers keep every digit.
type relay struct{ Hub }

func (r relay) Serve(ctx context.Context, request *wire.Request) (any, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	switch request.Method {
	case wire.MethodHello, wire.MethodMap, wire.MethodTraffic, wire.MethodRecentCalls, wire.MethodTrace,
		wire.MethodList, wire.MethodGet, wire.MethodSearch, wire.MethodPolicyShow, wire.MethodPolicyLint,
		wire.MethodApprovals, wire.MethodApprove, wire.MethodDeny:
		var result jsontext.Value
		err := r.Request(ctx, request.Method, request.Params, &result)
		return result, err
	case wire.MethodCheck:
		var result wire.CheckResult
		err := r.Request(ctx, request.Method, request.Params, &result)
		return syntax.Report(result), err
	default:
		return nil, wire.Refuse(wire.PermissionDenied, "the console does not relay %.64q; use the reach command", request.Method)
	}
}

// Attach is never called: the console serves plain requests only.
func (relay) Attach(*rpc.Conn, func(string)) {}

func (relay) Close() {}
