package reach

import (
	"context"
	"fmt"
	"reflect"

	"github.com/agent-reach/reach/sdk/reach/internal/derive"
)

// Operation is a function with the name it is called by. Make one with [Func] or [RawFunc].
type Operation struct {
	name    string
	options []Option
	// in and out are the types of its payload and its response.
	in, out reflect.Type
	// run returns what encodeBody does.
	run func(ctx context.Context, payload JSON) (JSON, error)
}

// Func makes an operation of f, which gets each call's decoded payload and
// returns its response. Calls run concurrently. The context ends when the
// caller gives up, and calls made with it join the caller's trace.
//
// The schemas are derived from In and Out. The field tag description:"…"
// describes a member, and reach:"required" makes hubs refuse a payload without it.
//
// An error or a panic reaches the caller as an [AgentError].
func Func[In, Out any](name string, f func(ctx context.Context, in In) (Out, error), options ...Option) Operation {
	return Operation{name, options, reflect.TypeFor[In](), reflect.TypeFor[Out](), func(ctx context.Context, payload JSON) (JSON, error) {
		var in In
		if err := decode(payload, &in); err != nil {
			return nil, fmt.Errorf("the payload does not fit %s: %w", name, err)
		}
		out, err := f(ctx, in)
		if err != nil {
			return nil, err
		}
		return asResponse(encodeBody(out, "null"))
	}}
}

// RawFunc is [Func] for a function that reads and writes JSON itself. It may keep the payload.
func RawFunc(name string, f func(ctx context.Context, payload JSON) (JSON, error), options ...Option) Operation {
	return Operation{name, options, reflect.TypeFor[JSON](), reflect.TypeFor[JSON](), func(ctx context.Context, payload JSON) (JSON, error) {
		response, err := f(ctx, payload)
		if err != nil {
			return nil, err
		}
		return asResponse(checkBody(response, "null"))
	}}
}

// describe applies the options to c, and derives the schemas that nothing else gives.
func (o Operation) describe(d *Definition, c *Capability) (err error) {
	for _, option := range o.options {
		option(c)
	}
	// Schemas are in the callers' shape, which behind an adapter is not the function's.
	if c.Adapter != nil || d.Adapter != nil || d.SchemaURL != "" || d.OpenAPI != nil || d.Functions != nil {
		return nil
	}
	if c.Schema == nil {
		c.Schema, err = derive.Input(o.in)
	}
	if c.OutputSchema == nil && err == nil {
		c.OutputSchema, err = derive.Output(o.out)
	}
	return err
}

func asResponse(response JSON, err error) (JSON, error) {
	if err != nil {
		return nil, fmt.Errorf("the response cannot be sent: %w", err)
	}
	return response, nil
}
