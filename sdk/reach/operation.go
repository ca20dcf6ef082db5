package reach

import (
	"context"
	"fmt"
)

// Operation is a function with the name it is called by. Make one with [Func] or [RawFunc].
type Operation struct {
	name string
	// run returns valid JSON.
	run func(ctx context.Context, payload JSON) (JSON, error)
}

// Func makes an operation of f, which gets each call's decoded payload and
// returns its response. Calls run concurrently. The context ends when the
// caller gives up, and calls made with it join the caller's trace.
//
// An error or a panic reaches the caller as an [AgentError].
func Func[In, Out any](name string, f func(ctx context.Context, in In) (Out, error)) Operation {
	return Operation{name, func(ctx context.Context, payload JSON) (JSON, error) {
		var in In
		if err := decode(payload, &in); err != nil {
			return nil, fmt.Errorf("the payload does not fit %s: %w", name, err)
		}
		out, err := f(ctx, in)
		if err != nil {
			return nil, err
		}
		return asResponse(encode(out, "null"))
	}}
}

// RawFunc is [Func] for a function that reads and writes JSON itself. It may keep the payload.
func RawFunc(name string, f func(ctx context.Context, payload JSON) (JSON, error)) Operation {
	return Operation{name, func(ctx context.Context, payload JSON) (JSON, error) {
		response, err := f(ctx, payload)
		if err != nil {
			return nil, err
		}
		return asResponse(checkRaw(response, "null"))
	}}
}

func asResponse(response JSON, err error) (JSON, error) {
	if err != nil {
		return nil, fmt.Errorf("the response cannot be sent: %w", err)
	}
	return response, nil
}
