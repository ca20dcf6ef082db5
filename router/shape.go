package router

import (
	"cmp"
	"context"
	"slices"

	"github.com/agent-reach/reach/registry/schema"
	"github.com/agent-reach/reach/router/adapter"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

// shape is what an operation takes and gives, as callers see it, and the way
// to and from the provider's own shape. Any of them may be nil.
type shape struct {
	input, output     *schema.Schema
	request, response *adapter.Transform
}

func compileShape(t *target) (s shape, err error) {
	if t.fault != nil {
		return s, t.fault
	}
	var failures [4]error
	s.input, failures[0] = schema.Compile(t.Schema)
	s.output, failures[1] = schema.Compile(t.OutputSchema)
	request, response := t.definition.Transforms(t.Capability)
	s.request, failures[2] = adapter.Compile(request)
	s.response, failures[3] = adapter.Compile(response)
	return s, cmp.Or(failures[:]...)
}

// validate keeps the targets whose schema admits the payload. With none, it returns the first one's objection.
func (f *flight) validate(targets []*target) ([]*target, *wire.Error) {
	first := f.object(targets[0])
	if first == nil && len(targets) == 1 {
		return targets, nil
	}
	fitting := slices.DeleteFunc(slices.Clone(targets), func(t *target) bool {
		return t == targets[0] && first != nil || t != targets[0] && f.object(t) != nil
	})
	if len(fitting) == 0 {
		return nil, first
	}
	return fitting, nil
}

func (f *flight) object(t *target) *wire.Error {
	s, err := t.shape()
	if err != nil {
		return wire.Refuse(wire.NoAvailableAgent, "hub %s cannot use the definition of %s: %v; register it again", f.Node, t.definition.Service, err)
	}
	return violated(s.input.Validate(f.call.Payload), wire.InvalidPayload, wire.No, "payload", t)
}

func violated(v *schema.Violation, reason wire.Reason, executed wire.Executed, what string, t *target) *wire.Error {
	if v == nil {
		return nil
	}
	err := wire.Fail(reason, executed, "the %s does not fit the schema of %s.%s at %q: %s", what, t.definition.Service, t.Name, v.Pointer, v.Message)
	err.Pointer = v.Pointer
	return err
}

// adaptRequest returns the payload as t's provider wants it.
func (f *flight) adaptRequest(ctx context.Context, t *target) (jsontext.Value, *wire.Error) {
	s, _ := t.shape() // validate has passed it.
	if s.request == nil {
		return f.call.Payload, nil
	}
	if f.adaptedFor != t {
		adapted, err := s.request.Apply(ctx, f.call.Payload, f.Limits)
		if err != nil {
			return nil, adapterFailed(ctx, err, wire.InvalidPayload, wire.No, "payload", t)
		}
		f.adaptedFor, f.adapted = t, adapted
	}
	return f.adapted, nil
}

// adaptResponse puts f.reply into the callers' shape, and checks it.
func (f *flight) adaptResponse(ctx context.Context, t *target) *wire.Error {
	s, _ := t.shape()
	if s.response != nil {
		var err error
		if f.reply.Response, err = s.response.Apply(ctx, f.reply.Response, f.Limits); err != nil {
			return adapterFailed(ctx, err, wire.InvalidResponse, wire.Yes, "response", t)
		}
	}
	return violated(s.output.Validate(f.reply.Response), wire.InvalidResponse, wire.Yes, "response", t)
}

// adapterSays parts the router's words from an adapter's, on whichever hub the message is recorded.
const adapterSays = "; it says: "

func adapterFailed(ctx context.Context, err error, reason wire.Reason, executed wire.Executed, what string, t *target) *wire.Error {
	if ctx.Err() != nil {
		return wire.Ended(ctx.Err(), executed)
	}
	return wire.Fail(reason, executed, "the adapter of %s.%s cannot convert the %s%s%v", t.definition.Service, t.Name, what, adapterSays, err)
}
