package mcpserver

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/inbound"
	"github.com/agent-reach/reach/transport/wire"
)

// metaPrefix marks the members of _meta that are for Agent-Reach.
const metaPrefix = "reach/"

// callTool runs the tool that target names, with the arguments that it holds.
func (r *request) callTool(ctx context.Context, target jsontext.Value) (jsontext.Value, *fault) {
	name, arguments := text(member(target, "name")), member(target, "arguments")
	if arguments == nil {
		arguments = emptyObject
	}
	if name == "" || len(name) > wire.MaxIDBytes || arguments.Kind() != '{' {
		return nil, faultf(codeInvalidParams, "a call needs the name of a tool, and arguments that are an object")
	}
	call := r.newCall(arguments)
	b, refusal := r.bind(ctx, name)
	if refusal != nil {
		b, call.Refusal = &binding{ToolKey: wire.ToolKey{Service: r.view.Service, Operation: name}}, refusal
	}
	if mismatch := r.checkMirrors(b.mirrors, arguments); mismatch != nil {
		return nil, mismatch
	}
	call.Service, call.Operation = b.Service, b.Operation
	if b.input != "" {
		call.Payload, call.Refusal = unwrap(arguments, b.input, call.Refusal)
	}
	response, err := r.run(ctx, call, b.isMCP)
	switch {
	case err == nil && b.isMCP:
		return response, nil
	case err == nil:
		return plainResult(response, b.output), nil
	case refusal != nil && errors.Is(err, wire.ServiceNotFound) && !r.view.Search:
		return nil, faultf(codeInvalidParams, "%s", refusal.Message)
	}
	e := wire.Classify(err)
	if b.isMCP && member(e.Agent, "isError") != nil {
		return e.Agent, nil
	}
	if own := r.upstreamFault(e); b.isMCP && own != nil {
		return nil, own
	}
	return refusalResult(e), nil
}

// unwrap takes a payload out of the arguments.
func unwrap(arguments jsontext.Value, name string, refusal *wire.Error) (jsontext.Value, *wire.Error) {
	for candidate, value := range wire.Members(arguments) {
		if string(candidate) == name {
			return value, refusal
		}
	}
	return arguments, cmp.Or(refusal, wire.Refuse(wire.InvalidPayload, "the arguments need the member %q", name))
}

// callMethod passes a request for resources, prompts or completion to the service's own server.
func (r *request) callMethod(ctx context.Context) (jsontext.Value, *fault) {
	call := r.newCall(object{}.withAll(r.params, "_meta", "inputResponses", "requestState").done())
	call.Service, call.Operation = r.view.Service, r.method
	response, err := r.run(ctx, call, true)
	switch {
	case err == nil:
		return response, nil
	case errors.Is(err, wire.ServiceNotFound):
		return nil, faultf(wire.CodeMethodNotFound, "the service %s does not offer %s", r.view.Service, r.method)
	default:
		return nil, cmp.Or(r.upstreamFault(wire.Classify(err)), asFault(err))
	}
}

// newCall makes a call with the settings that the request has in its _meta or its headers.
func (r *request) newCall(payload jsontext.Value) *wire.Call {
	call := &wire.Call{Via: Via, Payload: payload, Refusal: wire.CheckDepth(payload, r.config.Limits.JSONDepth)}
	set := func(name string, value jsontext.Value) {
		switch field, limit := setting(call, name); {
		case field == nil && strings.HasPrefix(name, metaPrefix):
			// A misspelt idempotency key must not pass unnoticed.
			call.Refusal = wire.Refuse(wire.InvalidPayload, "_meta has an unknown key %.64q; after %s come "+
				"idempotency_key, intent, trace_id, request_id, session_id and context", name, metaPrefix)
		case field == nil:
		case value.Kind() != '"' || len(value) > limit+len(`""`):
			call.Refusal = wire.Refuse(wire.InvalidPayload, "%s must be a string of up to %d bytes", name, limit)
		default:
			*field = text(value)
		}
	}
	if value := r.header.Get("Reach-Context"); value != "" {
		set(metaPrefix+"context", quote(value))
	}
	var traceparent, tracestate string
	for name, value := range wire.Members(r.meta) {
		switch string(name) {
		case "traceparent":
			traceparent = text(value)
		case "tracestate":
			tracestate = text(value)
		default:
			set(string(name), value)
		}
	}
	inbound.SetTrace(call, traceparent, tracestate)
	inbound.InheritTrace(call, r.header)
	return call
}

// setting returns the field of a call that a member of _meta sets, and how long it may be.
func setting(call *wire.Call, name string) (field *string, limit int) {
	switch name {
	case metaPrefix + "idempotency_key":
		field = &call.IdempotencyKey
	case metaPrefix + "intent":
		field = &call.Intent
	case metaPrefix + "trace_id":
		field = &call.TraceID
	case metaPrefix + "request_id":
		field = &call.RequestID
	case metaPrefix + "session_id":
		field = &call.SessionID
	case metaPrefix + "context":
		return &call.Context, inbound.MaxContextBytes
	}
	return field, wire.MaxIDBytes
}

// run makes the call. An MCP server may answer with questions, which a client
// of 2026-07-28 is given as they are and any other is asked on its stream.
func (r *request) run(ctx context.Context, call *wire.Call, isMCP bool) (jsontext.Value, error) {
	call.Progress = r.progress(isMCP)
	if !isMCP {
		reply, err := r.backend.Handle(ctx, call)
		return reply.Response, err
	}
	answers := object{}.with("inputResponses", member(r.params, "inputResponses")).with("requestState", member(r.params, "requestState"))
	for round := 1; ; round++ {
		attempt := *call
		attempt.IdempotencyKey = roundKey(call.IdempotencyKey, answers.done())
		attempt.Meta = object{}.with("mcp", answers.with("_meta", r.upstreamMeta()).done()).done()
		reply, err := r.backend.Handle(ctx, &attempt)
		if err == nil && reply.Response.Kind() != '{' {
			err = wire.Fail(wire.InvalidResponse, wire.Yes, "the service's response is not an MCP result")
		}
		if err != nil || r.stateless || text(member(reply.Response, "resultType")) != "input_required" {
			return reply.Response, err
		}
		if answers, err = r.inquire(ctx, reply.Response, round); err != nil {
			return nil, err
		}
	}
}

// roundKey keeps a once tool's later round from passing for a repeat of its
// first. It ignores what was answered, so that other answers cannot run a round again.
func roundKey(key string, answers jsontext.Value) string {
	state := member(answers, "requestState")
	if key == "" || state == nil && member(answers, "inputResponses") == nil {
		return key
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q%s", key, wire.Text(state))))
}

// upstreamMeta is the request's _meta as 2026-07-28 would have it, without what was meant for the hub.
func (r *request) upstreamMeta() jsontext.Value {
	meta := make(object, 0, len(r.meta)+128)
	for name, value := range wire.Members(r.meta) {
		name := string(name)
		if !strings.HasPrefix(name, metaPrefix) && (r.stateless || name != metaCapabilities && name != metaLogLevel) {
			meta = meta.with(name, value)
		}
	}
	if !r.stateless && r.send != nil {
		meta = meta.with(metaCapabilities, r.session.capabilities()).with(metaLogLevel, quote(r.logLevel()))
	}
	return meta.done()
}
