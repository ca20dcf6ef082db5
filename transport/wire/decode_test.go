package wire_test

import (
	"strings"
	"testing"

	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	depth   = 8
	payload = `{ "n":9007199254740993, "f":1.10, "text":"你好\u00e9" }`
)

func decode(frame string) *wire.Message {
	var m wire.Message
	(&wire.Decoder{Depth: depth}).Decode([]byte(frame), &m)
	return &m
}

func invoke(params string) string {
	return `{"jsonrpc":"2.0","id":7,"method":"reach.call.invoke","params":` + params + `}`
}

func nested(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }

// orders returns an object for every order of members.
func orders(members ...string) []string {
	if len(members) == 1 {
		return []string{"{" + members[0] + "}"}
	}
	var objects []string
	for i, first := range members {
		rest := append(append([]string{}, members[:i]...), members[i+1:]...)
		for _, object := range orders(rest...) {
			objects = append(objects, "{"+first+","+object[1:])
		}
	}
	return objects
}

func TestRequestMembersComeInAnyOrder(t *testing.T) {
	for _, params := range orders(`"service":"s"`, `"payload": `+payload, `"policy_hint":{"from":"me"}`) {
		for _, frame := range orders(`"jsonrpc":"2.0"`, `"id":"a"`, `"method":"reach.call.invoke"`, `"params":`+params) {
			m := decode(frame)
			if m.Fault != nil || m.Call.Refusal != nil || string(m.ID) != `"a"` ||
				m.Call.Service != "s" || m.Call.From != "me" || string(m.Call.Payload) != payload {
				t.Fatalf("%s gave %+v", frame, m)
			}
		}
	}
}

func TestResponseMembersComeInAnyOrder(t *testing.T) {
	decoder := wire.Decoder{Depth: depth, ExpectsReply: func(jsontext.Value) bool { return true }}
	for _, frame := range orders(`"jsonrpc":"2.0"`, `"id":1`, `"error":null`, `"result":{"attempts":2,"response":`+payload+`}`) {
		var m wire.Message
		decoder.Decode([]byte(frame), &m)
		if m.Fault != nil || !m.IsResponse || m.Error != nil || m.Reply.Attempts != 2 || string(m.Reply.Response) != payload {
			t.Fatalf("%s gave %+v", frame, m)
		}
	}
}

func TestFaultyMessages(t *testing.T) {
	for name, test := range map[string]struct {
		frame, id string
		reason    wire.Reason
		code      int
	}{
		"empty":             {``, "null", wire.InvalidPayload, wire.CodeParseError},
		"cut short":         {`{"jsonrpc":"2.0","id":7,"method":`, "null", wire.InvalidPayload, wire.CodeParseError},
		"trailing data":     {invoke(`{}`) + `{}`, "null", wire.InvalidPayload, wire.CodeParseError},
		"not an object":     {`7`, "null", wire.InvalidPayload, wire.CodeInvalidRequest},
		"no version":        {`{"id":7,"method":"m"}`, "7", wire.InvalidPayload, wire.CodeInvalidRequest},
		"only METHOD":       {`{"jsonrpc":"2.0","id":7,"METHOD":"m"}`, "7", wire.InvalidPayload, wire.CodeInvalidRequest},
		"method and result": {`{"jsonrpc":"2.0","id":7,"method":"m","result":1}`, "7", wire.InvalidPayload, wire.CodeInvalidRequest},
		"object as id":      {`{"jsonrpc":"2.0","id":{},"method":"m"}`, "null", wire.InvalidPayload, wire.CodeInvalidRequest},
		"duplicate method":  {`{"jsonrpc":"2.0","method":"a","method":"b","id":7}`, "7", wire.InvalidPayload, 0},
		"duplicate escaped": {invoke(`{"service":"a","s\u0065rvice":"b"}`), "7", wire.InvalidPayload, 0},
		"duplicate payload": {invoke(`{"payload":{"a":{"b":1,"b":2}}}`), "7", wire.InvalidPayload, 0},
		"broken UTF-8":      {invoke("{\"payload\":\"\xff\"}"), "7", wire.InvalidPayload, 0},
		"broken UTF-8 id":   {"{\"jsonrpc\":\"2.0\",\"id\":\"\xff\",\"method\":\"m\"}", "null", wire.InvalidPayload, 0},
		"bottomless":        {invoke(`{"payload":` + nested(100_000) + `}`), "7", wire.TooLarge, 0},
		"deep result":       {`{"id":2,"result":` + nested(depth+1) + `}`, "2", wire.TooLarge, 0},
		"deep error":        {`{"id":2,"error":` + nested(depth+1) + `}`, "2", wire.TooLarge, 0},
	} {
		if m := decode(test.frame); m.Fault == nil || string(m.ID) != test.id || m.Fault.Reason != test.reason || m.Fault.Code != test.code {
			t.Errorf("%s: id %s, fault %#v", name, m.ID, m.Fault)
		}
	}
}

func TestNamesAreCaseSensitive(t *testing.T) {
	if m := decode(`{"jsonrpc":"2.0","method":"real","METHOD":"other","ID":1}`); m.Fault != nil || m.Method != "real" || m.ID != nil {
		t.Errorf("got %+v", m)
	}
}

func TestRefusedCallsKeepTheirNames(t *testing.T) {
	for member, mention := range map[string]string{
		`"Payload":1`:                  "unknown key",
		`"caller":{"name":"admin"}`:    "unknown key",
		`"timeout_ms":-1`:              "timeout_ms",
		`"timeout_ms":"5"`:             "timeout_ms",
		`"operation":5`:                "operation",
		`"policy_hint":[]`:             "policy_hint",
		`"payload":` + nested(depth+1): "json_depth",
		`"request_id":"` + strings.Repeat("x", wire.MaxIDBytes+1) + `"`: "request_id",
	} {
		call := decode(invoke(`{` + member + `,"service":"s"}`)).Call
		if call.Refusal == nil || !strings.Contains(call.Refusal.Message, mention) || call.Service != "s" || call.Caller != nil {
			t.Errorf("%.40s gave %+v", member, call)
		}
	}
	call := decode(`{"jsonrpc":"2.0","id":7,"method":"reach.call.invoke"}`).Call
	if call.Refusal == nil || !strings.Contains(call.Refusal.Message, "params must be an object") {
		t.Errorf("no params gave %v", call.Refusal)
	}
}

func TestDepthCountsOnlyNesting(t *testing.T) {
	for _, value := range []string{nested(depth), `"\"` + strings.Repeat("[", 99) + `"`, "[" + strings.Repeat("[],", 99) + "[]]"} {
		if refusal := wire.CheckJSON(jsontext.Value(value), depth); refusal != nil {
			t.Errorf("%s: %v", value, refusal)
		}
	}
}

func TestDecodeStartFindsOnlyAWholeID(t *testing.T) {
	for start, id := range map[string]string{
		`{"id":12,"params":{"payload":"xx`: "12",
		`{"params":{},"id":12`:             "null",
		`{"id":[1],"params":"xx`:           "null",
		`[{"id":1},`:                       "null",
	} {
		var m wire.Message
		if new(wire.Decoder).DecodeStart([]byte(start), 10, &m); string(m.ID) != id || m.Fault.Reason != wire.TooLarge {
			t.Errorf("%s: id %s, fault %v", start, m.ID, m.Fault)
		}
	}
}

func TestSplit(t *testing.T) {
	const notArray = -1
	for frame, want := range map[string]int{` [ ] `: 0, `[1, {"a":1,"a":2}]`: 2, `[1,2,3,4,5]`: 3, `{}`: notArray, `[1,`: notArray, `[1]]`: notArray, `[1}`: notArray} {
		messages, isArray := wire.Split([]byte(frame), 2)
		if isArray != (want != notArray) || isArray && len(messages) != want {
			t.Errorf("%s gave %s, %v", frame, messages, isArray)
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	frame := []byte(invoke(`{"service":"shipping","operation":"quote","payload":` + payload + `}`))
	decoder, m := wire.Decoder{Depth: depth}, new(wire.Message)
	b.ReportAllocs()
	for b.Loop() {
		decoder.Decode(frame, m)
	}
}
