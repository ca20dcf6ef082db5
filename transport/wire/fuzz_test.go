package wire_test

import (
	"bytes"
	"reflect"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		invoke(`{"service":"s\u00e9","payload":` + payload + `,"retry":true,"timeout_ms":1.5,"policy_hint":{"from":"a","x":[1]}}`),
		`{"params":{"payload":[1, 2],"caller":{"name":"n"}},"method":"reach.peer.forward","id":"a","jsonrpc":"2.0"}`,
		`{"result":{"response":1},"id":1}`, `{"id":2,"error":{"code":1}}`, `{"id":1,"id":2}`, `[{},1]`, `{"a":`, "\xff",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		frame := bytes.Clone(input)
		decoder := wire.Decoder{Depth: depth, ExpectsReply: func(id jsontext.Value) bool { return string(id) == "1" }}
		var m wire.Message
		wire.Split(frame, 4)
		decoder.DecodeStart(frame, len(frame), &m)
		checkAnswerable(t, &m)
		decoder.Decode(frame, &m)
		if !bytes.Equal(frame, input) {
			t.Fatal("decoding changed the frame")
		}
		if m.Fault != nil {
			checkAnswerable(t, &m)
			return
		}
		checkAgainstLibrary(t, frame, &m)
	})
}

func checkAnswerable(t *testing.T, m *wire.Message) {
	if m.ID == nil || m.IsResponse {
		return
	}
	if answer := jsontext.Value(wire.AppendError(nil, m.ID, m.Fault)); !answer.IsValid() || bytes.HasSuffix(answer, []byte(`"error":null}`)) {
		t.Fatalf("the refusal is %s", answer)
	}
}

func checkAgainstLibrary(t *testing.T, frame []byte, m *wire.Message) {
	var members map[string]jsontext.Value
	if err := json.Unmarshal(frame, &members); err != nil {
		t.Fatalf("accepted what the library refuses: %v", err)
	}
	var method string
	_ = json.Unmarshal(members["method"], &method)
	if m.Method != method || !bytes.Equal(m.ID, members["id"]) {
		t.Fatalf("read method %q and id %s", m.Method, m.ID)
	}
	if !wire.IsCall(method) || m.Call.Refusal != nil {
		return
	}
	var params struct {
		Service string         `json:"service"`
		Payload jsontext.Value `json:"payload"`
	}
	if err := json.Unmarshal(members["params"], &params); err != nil || params.Service != m.Call.Service {
		t.Fatalf("read service %q; the library reads %q, %v", m.Call.Service, params.Service, err)
	}
	if params.Payload == nil {
		return
	}
	if !bytes.Equal(m.Call.Payload, params.Payload) {
		t.Fatalf("read payload %s, want %s", m.Call.Payload, params.Payload)
	}
	if clear(frame); m.Call.Payload[0] != 0 {
		t.Fatal("the payload is a copy, not a slice of the frame")
	}
}

func FuzzCallRoundTrip(f *testing.F) {
	f.Add("shipping", []byte(payload), uint16(250))
	f.Add("\"\\\n\x00 订单", []byte(`null`), uint16(0))
	f.Add("", []byte(`[]`), uint16(1))
	f.Fuzz(func(t *testing.T, text string, value []byte, number uint16) {
		value = bytes.Trim(value, " \t\r\n")
		if !utf8.ValidString(text) || len(text) >= wire.MaxIDBytes || wire.CheckJSON(value, depth) != nil {
			return
		}
		for method, call := range callsOfEachMethod(text, value, int(number)) {
			frame := string(wire.AppendCall(nil, 7, method, &call))
			if m := decode(frame); m.Fault != nil || m.Method != method || !reflect.DeepEqual(m.Call, call) {
				t.Fatalf("%s\ngave %+v", frame, m)
			}
		}

		reply := wire.Reply{Response: value, TraceID: text, RequestID: text + "r", Service: text + "s", Version: text + "v",
			Instance: text + "i", Region: text + "g", Hub: text + "h", Attempts: int(number)}
		var m wire.Message
		decoder := wire.Decoder{ExpectsReply: func(jsontext.Value) bool { return true }}
		if decoder.Decode(wire.AppendReply(nil, jsontext.Value("7"), &reply), &m); !reflect.DeepEqual(m.Reply, reply) {
			t.Fatalf("sent %+v, read %+v", reply, m.Reply)
		}
	})
}

// callsOfEachMethod fills every field that each method carries.
func callsOfEachMethod(text string, value jsontext.Value, number int) map[string]wire.Call {
	execute := wire.Call{
		Payload: value, Service: text, Operation: text + "o", Capability: text + "c", Version: text + "v", From: text,
		RequestID: text + "r", TraceID: text + "t", SessionID: text + "s", IdempotencyKey: text + "k",
		Context: text + "x", Traceparent: text + "p", Timeout: time.Duration(number) * time.Millisecond,
	}
	deliver, invoke := execute, execute
	deliver.Instance, deliver.MaxDuration = text+"i", 2*execute.Timeout
	invoke.Region, invoke.Intent, invoke.Retry = text+"g", text+"n", &number
	invoke.Hints = map[string]jsontext.Value{text + "!": jsontext.Value(`[1, 2]`)}
	forward := invoke
	forward.Narrowed = number%2 == 1
	forward.Caller = &wire.Caller{Name: text, Region: "eu", Generation: 1 << 60, Token: text}
	return map[string]wire.Call{wire.MethodExecute: execute, wire.MethodDeliver: deliver, wire.MethodInvoke: invoke, wire.MethodForward: forward}
}
