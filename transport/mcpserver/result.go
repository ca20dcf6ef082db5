package mcpserver

import (
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

func textResult(quoted jsontext.Value) object {
	content := append(append(append(make([]byte, 0, len(quoted)+32), `[{"type":"text","text":`...), quoted...), "}]"...)
	return object{}.with("content", content)
}

// plainResult shows an ordinary response. With a wrapper, the tool's output schema has it under that name.
func plainResult(response jsontext.Value, wrapper string) jsontext.Value {
	result := textResult(asText(response))
	if wrapper != "" {
		response = object{}.with(wrapper, response).done()
	}
	if response.Kind() == '{' {
		result = result.with("structuredContent", response)
	}
	return result.done()
}

// refusalResult tells a model why its call failed, and a program too, in _meta.
func refusalResult(e *wire.Error) jsontext.Value {
	return textResult(quote(explain(e))).with("isError", jsontext.Value("true")).
		with("_meta", object{}.with(metaPrefix+"error", member(encode(e), "data")).done()).done()
}

// asFault is for the requests whose results cannot be errors.
func asFault(err error) *fault {
	e := wire.Classify(err)
	return &fault{Code: e.Reason.Status(), Message: explain(e), Data: member(encode(e), "data")}
}

// upstreamFault returns the JSON-RPC error with which a service's own server answered, if it did.
func (r *request) upstreamFault(e *wire.Error) *fault {
	var own fault
	if json.Unmarshal(e.Agent, &own) != nil || own.Code == 0 {
		return nil
	}
	if own.Code == codeNoResource && r.stateless {
		own.Code = codeInvalidParams
	}
	return &own
}

// explain says what went wrong, whether the call ran, and what to do next.
func explain(e *wire.Error) string {
	lines := []string{e.Error()}
	switch e.Executed {
	case wire.No:
		lines = append(lines, "The call did not run.")
	case wire.Unknown:
		lines = append(lines, "The call may have run. Check its effect before you repeat it.")
	default:
		lines = append(lines, "The call reached the service.")
	}
	switch {
	case e.ApprovalID != "":
		lines = append(lines, fmt.Sprintf("Ask an approver to run `reach approvals approve %s`, then repeat the call with the same arguments.", e.ApprovalID))
	case e.RetryAfterMS > 0:
		lines = append(lines, fmt.Sprintf("Retry after %s.", time.Duration(e.RetryAfterMS)*time.Millisecond))
	case e.Reason == wire.PermissionDenied:
		lines = append(lines, "Repeating it will not help.")
	case e.Reason == wire.InvalidPayload:
		lines = append(lines, "Correct it and call again.")
	}
	if e.TraceID != "" {
		lines = append(lines, "Trace: "+e.TraceID)
	}
	return strings.Join(lines, "\n")
}
