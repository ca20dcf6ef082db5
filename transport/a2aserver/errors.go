package a2aserver

import (
	"net/http"
	"strings"

	"github.com/agent-reach/reach/transport/a2a"
	"github.com/agent-reach/reach/transport/inbound"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
)

const (
	errorInfoType = "type.googleapis.com/google.rpc.ErrorInfo"
	errorDomain   = "agent-reach"
)

// errorInfo is the detail that A2A 1.0 puts in an error's data.
type errorInfo struct {
	Type     string            `json:"@type"`
	Reason   string            `json:"reason"`
	Domain   string            `json:"domain"`
	Metadata map[string]string `json:"metadata"`
}

// errorOf returns the A2A error for e. An A2A agent's own error passes through.
func errorOf(e *wire.Error, fromAgent bool) *a2a.Error {
	var own a2a.Error
	if fromAgent && e.Status == 0 && json.Unmarshal(e.Agent, &own) == nil && own.Code != 0 {
		return &own
	}
	info := errorInfo{Type: errorInfoType, Reason: strings.ToUpper(string(e.Reason)), Domain: errorDomain, Metadata: detailsOf(e)}
	return &a2a.Error{Code: codeOf(e), Message: e.Error(), Data: a2a.Encode([]errorInfo{info})}
}

func codeOf(e *wire.Error) int {
	switch {
	case e.Code != 0:
		return e.Code
	case e.Reason == wire.Unauthenticated:
		return a2a.CodeUnauthenticated
	case e.Reason == wire.PermissionDenied, e.Reason == wire.ApprovalRequired:
		return a2a.CodeUnauthorized
	case e.Reason == wire.InvalidPayload, e.Reason == wire.TooLarge && e.Executed == wire.No:
		return a2a.CodeInvalidParams
	case e.Reason == wire.ServiceNotFound:
		return a2a.CodeUnsupportedOperation
	case e.Reason == wire.InvalidResponse:
		return a2a.CodeInvalidAgentResponse
	default:
		return a2a.CodeServer
	}
}

// detailsOf gives what other ways in put in an error's data. ErrorInfo takes only strings.
func detailsOf(e *wire.Error) map[string]string {
	details := map[string]string{}
	for name, value := range wire.Members(e.Append(nil)) {
		if string(name) != "data" {
			continue
		}
		for name, value := range wire.Members(value) {
			if value.Kind() == '"' {
				value = wire.Text(value)
			}
			details[string(name)] = string(value)
		}
	}
	return details
}

// turnAway answers a whole request with the HTTP status of e.
func (x *exchange) turnAway(e *wire.Error) {
	inbound.Explain(x.writer.Header(), e)
	x.respond(e.Reason.Status(), a2a.Response{Error: errorOf(e, false)})
}

func (x *exchange) fail(err error, fromAgent bool) {
	x.respond(http.StatusOK, a2a.Response{Error: errorOf(wire.Classify(err), fromAgent)})
}
