package httptool

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
)

// maxTargetBytes bounds a request's path and query. Few servers take half as much.
const maxTargetBytes = 64 << 10

// prepareCall turns call into the request.
func (x *exchange) prepareCall(call *wire.Call) *wire.Error {
	name, binding := x.tool.bindingOf(call.Operation)
	if err := CheckBinding(&binding); err != nil {
		return wire.Refuse(wire.AllAgentsFailed, "the operation's definition is unusable: %v", err)
	}
	method := strings.ToUpper(cmp.Or(binding.Method, http.MethodPost))
	hasBody := method != http.MethodGet && method != http.MethodDelete && method != http.MethodHead
	x.beginRequest(method)
	if hasBody {
		x.body = call.Payload
		x.request.SetContentType("application/json")
		x.request.SetContentLength(len(x.body))
	}
	x.setHeader("Reach-Request-Id", call.RequestID, inID)
	x.setHeader("Reach-From", call.From, inID)
	// A context is a header's text already, and means the same when it comes back in params.
	x.setHeader("Reach-Context", call.Context, inHeader)
	x.setHeader("Traceparent", call.Traceparent, inHeader)

	args := arguments{payload: call.Payload}
	for header, template := range binding.Headers {
		x.scratch = args.appendText(x.scratch[:0], template, inHeader)
		x.request.SetBytesV(header, x.scratch)
	}
	target := append(x.scratch[:0], x.tool.base.path...)
	if binding.Path != "" {
		target = args.appendPath(target, binding.Path)
	} else if target = appendEscaped(append(target, '/'), name, unreserved); hasDotSegment(name) {
		args.refuse("", "the operation %.64q cannot be a path; give it an http.path", name)
	}
	pathEnd := len(target)
	target = args.appendQuery(x.tool.base.appendQuery(target), binding.Query)
	if !hasBody {
		target = args.appendUnused(target, func(name string) bool {
			_, bound := binding.Query[name]
			return bound || x.tool.base.parameters.Has(name)
		})
	}
	if len(target) > maxTargetBytes {
		return wire.Refuse(wire.TooLarge, "the payload makes a URL of over %d bytes; send less", maxTargetBytes)
	}
	x.setTarget(target, pathEnd)
	return args.refusal
}

func (t *Tool) bindingOf(operation string) (name string, binding wire.HTTPBinding) {
	var capability *wire.Capability
	if t.config.Capabilities != nil {
		capability = t.config.Capabilities(operation)
	}
	if capability == nil {
		return operation, binding
	}
	if capability.HTTP != nil {
		binding = *capability.HTTP
	}
	return cmp.Or(capability.Name, operation), binding
}

func (x *exchange) prepareCheck(path string) {
	x.beginRequest(http.MethodGet)
	x.request.SetConnectionClose()
	path, query, hasQuery := strings.Cut(strings.TrimPrefix(path, "/"), "?")
	target := appendEscaped(append(append(x.scratch[:0], x.tool.base.path...), '/'), path, inURL)
	pathEnd := len(target)
	if target = x.tool.base.appendQuery(target); hasQuery {
		target = appendEscaped(append(target, '&'), query, inURL)
	}
	x.setTarget(target, pathEnd)
}

func (b *base) appendQuery(target []byte) []byte {
	if b.query == "" {
		return target
	}
	return append(append(target, '&'), b.query...)
}

// setTarget takes a path followed by parameters that each begin with an &.
func (x *exchange) setTarget(target []byte, pathEnd int) {
	if len(target) > pathEnd {
		target[pathEnd] = '?'
	}
	x.request.SetRequestURIBytes(target)
	x.scratch = target
}

func (x *exchange) beginRequest(method string) {
	x.request.SetMethod(method)
	x.request.SetHost(x.tool.base.origin.Host)
	x.request.Set("Accept", "application/json, text/event-stream, */*;q=0.1")
	if authorization := x.tool.base.authorization; authorization != "" {
		x.request.Set("Authorization", authorization)
	}
}

func (x *exchange) setHeader(name, value string, plain func(byte) bool) {
	if value != "" {
		x.scratch = appendEscaped(x.scratch[:0], value, plain)
		x.request.SetBytesV(name, x.scratch)
	}
}

// authorize comes last, so that no header of a binding replaces the credential.
func (x *exchange) authorize(ctx context.Context) *wire.Error {
	proof, err := x.tool.credentials.Proof(ctx, x.deadline())
	if err != nil {
		return x.notSent(err)
	}
	if x.proof = proof; proof.Header != "" {
		x.request.Set(proof.Header, proof.Value)
	}
	return nil
}
