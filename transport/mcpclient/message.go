package mcpclient

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

// object is a JSON object whose members stay as they were written.
type object = map[string]jsontext.Value

// message is anything that a server sends.
type message struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
	Result jsontext.Value `json:"result"`
	Error  jsontext.Value `json:"error"`
}

// request is a message to the server.
type request struct {
	// id is zero if no answer is expected.
	id     int64
	method string
	body   []byte
	// header is what goes with it over HTTP. It may be nil.
	header http.Header
	// call is nil for the client's own requests.
	call *wire.Call
	// report receives the progress and log messages about the request. It may be nil.
	report func(*message)
}

func newRequest(id int64, method string, params []byte) *request {
	body := append(make([]byte, 0, len(params)+96), `{"jsonrpc":"2.0",`...)
	if id != 0 {
		body = append(strconv.AppendInt(append(body, `"id":`...), id, 10), ',')
	}
	body = append(append(append(body, `"method":`...), quote(method)...), `,"params":`...)
	return &request{id: id, method: method, body: append(append(body, params...), '}')}
}

func quote(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, text) // Bytes that are not UTF-8 are replaced.
	return quoted
}

// encode writes members without reading their values again.
func encode(members object) jsontext.Value {
	text := []byte{'{'}
	for name, value := range members {
		if len(text) > 1 {
			text = append(text, ',')
		}
		text, _ = jsontext.AppendQuote(text, name)
		text = append(append(text, ':'), value...)
	}
	return append(text, '}')
}

// decode reads one message, or the batch that revision 2025-03-26 allows. It is
// lenient, so that a damaged result fails its own call and no other.
func decode(data []byte) (batch []message, err error) {
	lenient := json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF"))); bytes.HasPrefix(data, []byte("[")) {
		err = json.Unmarshal(data, &batch, lenient)
	} else {
		batch = make([]message, 1)
		err = json.Unmarshal(data, &batch[0], lenient)
	}
	return batch, err
}

// number reads an id or a progress token that the client made up, and is zero for any other.
func number(id jsontext.Value) int64 {
	n, _ := strconv.ParseInt(string(bytes.Trim(id, `"`)), 10, 64)
	return n
}

// outcome returns an answer's result, or its error as an agent_error.
func (m *message) outcome(limits wire.Limits) (jsontext.Value, error) {
	switch {
	case m.Error.Kind() == '{':
		return nil, serverError(m.Error, limits)
	case m.Result.Kind() != '{':
		return nil, wire.Fail(wire.InvalidResponse, wire.Yes, "the MCP server's answer has neither a result nor an error")
	}
	result, fault := egress.AnswerJSON(m.Result, []byte("json"), nil, limits)
	if fault != nil {
		return nil, fault
	}
	return result, nil
}

// serverError takes no code for one of ours: -32002, for one, is MCP's for a missing resource.
func serverError(sent jsontext.Value, limits wire.Limits) *wire.Error {
	var fields struct {
		Message string `json:"message"`
	}
	_ = json.Unmarshal(sent, &fields) // One with no readable message is an error all the same.
	e := wire.Fail(wire.AgentError, wire.Yes, "%.*s", quotedRunes, cmp.Or(fields.Message, "the MCP server reported an error"))
	if wire.CheckJSON(sent, limits.JSONDepth) == nil {
		e.Agent = sent
	}
	return e
}

// status is the HTTP status with which a request failed, or zero.
func status(err error) int {
	if e, ok := errors.AsType[*wire.Error](err); ok {
		return e.Status
	}
	return 0
}

// turnedAway reports whether the server would not take a request up, as when it does not know the session.
func turnedAway(err error) bool {
	return status(err) == http.StatusBadRequest || status(err) == http.StatusNotFound
}
