package api

import (
	"context"

	"github.com/agent-reach/reach/transport/wire"
)

// revoked says why the session's standing has ended.
func (s *session) revoked() *wire.Error { return wire.Classify(context.Cause(s.standing)) }

// untilRevoked cancels work when the session is revoked, and gives that as the reason.
func untilRevoked[P, R any](ctx context.Context, s *session, work func(context.Context, P) (R, error), params P) (R, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.standing, cancel)()
	result, err := work(ctx, params)
	if err != nil && s.standing.Err() != nil {
		failure, cause := wire.Classify(err), s.revoked()
		failure.Reason, failure.Message = cause.Reason, cause.Message
		return result, failure
	}
	return result, err
}
