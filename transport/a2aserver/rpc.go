package a2aserver

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/agent-reach/reach/transport/a2a"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// envelopeDepth is how deep a data part's content lies in a request.
const envelopeDepth = 5

func (x *exchange) serveRPC(soleOperation func(ctx context.Context, service string) string) {
	body, refusal := x.readBody()
	if refusal != nil {
		x.turnAway(x.record(refusal))
		return
	}
	method, params, refusal := x.readRequest(body)
	if refusal != nil {
		x.fail(x.record(refusal), false)
		return
	}
	service, err := x.lookUp(x.request.Context())
	switch skill, _ := readSkill(params); {
	case err == nil && len(service.A2ACard) > 0:
		x.passThrough(method, params)
	case err == nil:
		x.runSkill(method, params, service)
	case !errors.Is(err, wire.ServiceNotFound):
		x.fail(x.record(wire.Classify(err)), false)
	// The caller sees no such service. Whether that is a denial is for the router to say, and to record.
	case skill != "":
		x.runSkill(method, params, new(wire.Definition))
	default:
		if sole := soleOperation(x.request.Context(), x.service); sole != "" && method.Operation == wire.A2ASendMessage {
			x.runSkill(method, params, &wire.Definition{Capabilities: []wire.Capability{{Name: sole}}})
		} else {
			x.passThrough(method, params)
		}
	}
}

// record has a request that never became a call audited like one.
func (x *exchange) record(refusal *wire.Error) *wire.Error {
	if _, err := x.handle(&wire.Call{Refusal: refusal}, nil); err != nil {
		return wire.Classify(err)
	}
	return refusal
}

func (x *exchange) readRequest(body []byte) (method a2a.Method, params *a2a.Params, refusal *wire.Error) {
	var request struct {
		JSONRPC string         `json:"jsonrpc"`
		ID      jsontext.Value `json:"id"`
		Method  string         `json:"method"`
		Params  jsontext.Value `json:"params"`
	}
	if fault := wire.CheckJSON(body, x.limits.JSONDepth+envelopeDepth); fault != nil {
		return method, nil, fault.WithCode(wire.CodeParseError)
	}
	err := json.Unmarshal(body, &request)
	if x.id = request.ID; err != nil || request.JSONRPC != "2.0" || request.Method == "" {
		return method, nil, refuse(wire.CodeInvalidRequest, `send one request, as {"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{…}}`)
	}
	if version := x.request.Header.Get(a2a.HeaderVersion); !isSpoken(version) {
		return method, nil, refuse(a2a.CodeUnsupportedVersion, "A2A %.16q is not spoken here; use %s or %s", version, a2a.Version, a2a.LegacyVersion)
	}
	i := slices.IndexFunc(a2a.Methods, func(m a2a.Method) bool { return m.Name == request.Method || m.Legacy == request.Method })
	if i < 0 {
		return method, nil, notOffered(request.Method)
	}
	method, params = a2a.Methods[i], new(a2a.Params)
	if x.legacy = method.Legacy == request.Method; request.Params != nil {
		if err := json.Unmarshal(request.Params, params); err != nil {
			return method, nil, wire.Refuse(wire.InvalidPayload, "the params of %s do not fit: %v", request.Method, err)
		}
	}
	switch {
	case method.Operation == wire.A2ASendMessage && (params.Message == nil || len(params.Message.Parts) == 0):
		return method, nil, wire.Refuse(wire.InvalidPayload, "the params of %s need a message with parts", request.Method)
	case params.Configuration.WantsPush():
		return method, nil, refuse(a2a.CodeNoPush, a2a.NoPush)
	}
	params.Upgrade()
	return method, params, nil
}

func isSpoken(version string) bool {
	return version == "" || strings.HasPrefix(version+".", "1.") || strings.HasPrefix(version+".", a2a.LegacyVersion+".")
}

func notOffered(method string) *wire.Error {
	switch lower := strings.ToLower(method); {
	case strings.Contains(lower, "pushnotificationconfig"):
		return refuse(a2a.CodeNoPush, a2a.NoPush)
	case method == "GetExtendedAgentCard" || method == "agent/getAuthenticatedExtendedCard":
		return refuse(a2a.CodeUnsupportedOperation, "there is no extended card; the card already shows all that you may call")
	default:
		return refuse(wire.CodeMethodNotFound, "A2A has no method %.64q; begin with %s", method, a2a.SendMessage.Name)
	}
}

func refuse(code int, format string, args ...any) *wire.Error {
	return wire.Refuse(wire.InvalidPayload, format, args...).WithCode(code)
}

// passThrough answers a request to a service that is an A2A agent itself.
func (x *exchange) passThrough(method a2a.Method, params *a2a.Params) {
	meta := wire.A2AMeta{Method: method.Name, Extensions: strings.Join(x.request.Header.Values(a2a.HeaderExtensions), ",")}
	var progress func(jsontext.Value)
	if method.Streams {
		progress = func(data jsontext.Value) {
			if event, err := a2a.ReadEvent(data); err == nil {
				x.emit(event)
			}
		}
	}
	reply, err := x.handle(&wire.Call{Operation: method.Operation, Payload: a2a.Encode(params), Meta: meta.Encode()}, progress)
	if err != nil {
		x.fail(err, true)
		return
	}
	if x.streaming {
		return // The response only sums up the events.
	}
	switch event, err := a2a.ReadEvent(reply.Response); {
	case method == a2a.ListTasks:
		x.succeed(reply.Response)
	case err != nil:
		x.fail(wire.Fail(wire.InvalidResponse, wire.Yes, "the answer of %s is not A2A: %.200v", x.service, err), false)
	case method.Streams:
		x.emit(event)
	case method == a2a.SendMessage || x.legacy:
		x.succeed(x.inVersion(event))
	default:
		x.succeed(event.Task)
	}
}
