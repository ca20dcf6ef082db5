package httptool

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

// maxTargetBytes bounds a request's path and query. Few servers take half as much.
const maxTargetBytes = 64 << 10

// prepareCall turns call into the request.
func (x *exchange) prepareCall(call *wire.Call) *wire.Error {
	operation := x.tool.operation(call.Operation)
	x.scratch = egress.CallHeaders(call, x.scratch, x.request.SetBytesV)
	if endpoint := &x.tool.config.Endpoint; endpoint.Protocol == wire.AgentProtocol {
		const envelopeBytes = 256
		x.beginRequest(http.MethodPost)
		x.setBody(endpoint.AppendEnvelope(make([]byte, 0, envelopeBytes+len(call.Payload)), call, operation), wire.BodyJSON)
		x.setTarget(x.tool.base.appendQuery(append(x.scratch[:0], x.tool.base.ownPath...)), len(x.tool.base.ownPath))
		return nil
	}
	name, binding := call.Operation, wire.HTTPBinding{}
	if operation != nil {
		name, binding = cmp.Or(operation.Name, name), *cmp.Or(operation.HTTP, &binding)
	}
	return x.prepareBound(call, name, binding)
}

// prepareBound spreads the payload over the request as the operation's binding says.
func (x *exchange) prepareBound(call *wire.Call, name string, binding wire.HTTPBinding) *wire.Error {
	if err := binding.Check(); err != nil {
		return wire.Refuse(wire.AllAgentsFailed, "the operation's definition is unusable: %v", err)
	}
	method := strings.ToUpper(cmp.Or(binding.Method, http.MethodPost))
	hasBody := method != http.MethodGet && method != http.MethodDelete && method != http.MethodHead
	x.beginRequest(method)
	x.key, x.binaryAnswer = binding.Key, binding.BinaryAnswer

	args := arguments{payload: call.Payload}
	for header, template := range binding.Headers {
		x.scratch = args.appendText(x.scratch[:0], template, egress.InHeader)
		x.request.SetBytesV(header, x.scratch)
	}
	target := append(x.scratch[:0], x.tool.base.path...)
	if binding.Path != "" {
		target = args.appendPath(target, &binding)
	} else if target = egress.AppendEscaped(append(target, '/'), name, unreserved); wire.HasDotSegment(name) {
		args.refuse("", "the operation %.64q cannot be a path; give it an http.path", name)
	}
	pathEnd := len(target)
	target = args.appendQuery(x.tool.base.appendQuery(target), binding.Query)
	target = x.placeParameters(target, &args, &binding)
	switch {
	case binding.Body != nil:
		x.placeBody(&args, binding.Body)
	case !hasBody:
		target = args.appendUnused(target, func(name string) bool { return x.setsItself(&binding, name) })
	case len(binding.Parameters) > 0:
		x.setBody(args.rest(), wire.BodyJSON)
	default:
		x.setBody(call.Payload, wire.BodyJSON)
	}
	if len(target) > maxTargetBytes {
		return wire.Refuse(wire.TooLarge, "the payload makes a URL of over %d bytes; send less", maxTargetBytes)
	}
	x.setTarget(target, pathEnd)
	return args.refusal
}

func (t *Tool) operation(name string) *wire.Capability {
	if t.config.Capabilities == nil {
		return nil
	}
	return t.config.Capabilities(name)
}

func (x *exchange) setBody(body []byte, contentType string) {
	x.body = body
	x.request.SetContentType(contentType)
	x.request.SetContentLength(len(body))
}

func (x *exchange) prepareCheck(path string) {
	x.beginRequest(http.MethodGet)
	x.request.SetConnectionClose()
	path, query, hasQuery := strings.Cut(strings.TrimPrefix(path, "/"), "?")
	target := x.scratch[:0]
	// An agent's URL is the one place that takes calls, not a base with paths below it.
	if x.tool.config.Endpoint.Protocol != wire.AgentProtocol {
		target = append(target, x.tool.base.path...)
	}
	target = egress.AppendEscaped(append(target, '/'), path, inURL)
	pathEnd := len(target)
	if target = x.tool.base.appendQuery(target); hasQuery {
		target = egress.AppendEscaped(append(target, '&'), query, inURL)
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

// authorize comes last, so that no header of a binding replaces the credential.
func (x *exchange) authorize(ctx context.Context) *wire.Error {
	proof, err := x.tool.credentials.Proof(ctx, x.deadline())
	if err != nil {
		return x.notSent(err)
	}
	switch x.proof = proof; {
	case proof.Header == "":
	case x.key != nil && x.tool.config.Endpoint.Auth.Mode == wire.AuthHeader:
		x.placeKey(proof.Value)
	default:
		x.request.Set(proof.Header, proof.Value)
	}
	return nil
}
