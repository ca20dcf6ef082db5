package wire_test

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

// Whatever an attachment holds, it is taken exactly if it is fit to be a payload, and its message stays as sent.
func FuzzAttachment(f *testing.F) {
	for _, seed := range []string{
		` { "a" : [1, {"b":2}] , "c":"}" ,"":{}} `, `{}`, `[{"a":1}]`, `{"\u0061":1}`, `7`, ``, ` `,
		`{"a":1,"a":2}`, `1,"service":"other"`, `{"a":`, "1\x002", "\"\xff\"", "\u00a01", `[[[[[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]]]]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		fit, want := wire.CheckJSON(body, depth) == nil, bytes.TrimSpace(body)
		decoder := wire.Decoder{Depth: depth, Attachments: true}
		var m wire.Message

		decoder.Decode(wire.AppendAttachment(wire.AppendCall(nil, 7, wire.MethodInvoke, &wire.Call{Service: "s"}), body), &m)
		if m.Fault != nil || string(m.ID) != "7" || m.Call.Service != "s" || (m.Call.Refusal == nil) != fit ||
			!m.Call.Payload.IsValid() || fit && !bytes.Equal(m.Call.Payload, want) {
			t.Fatalf("%q gave the call %+v", body, m)
		}

		decoder.Decode(wire.AppendAttachment(wire.AppendResult(nil, jsontext.Value("8"), jsontext.Value("null")), body), &m)
		if string(m.ID) != "8" || !m.IsResponse || (m.Fault == nil) != fit || fit && !bytes.Equal(m.Reply.Response, want) {
			t.Fatalf("%q gave the response %+v", body, m)
		}
	})
}

func FuzzOutline(f *testing.F) {
	for _, seed := range []string{` "a" : [1, {"b":2}] , "c":"}" ,"":{} `, `"a":1`, `"\u0061":1`, `"a":1},"meta":{"z":1`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		start := `{"filler":"` + strings.Repeat("x", 4<<10) + `",`
		// The member before the payload starts as that does, and is longer.
		inline := invoke(`{"meta":` + start + `"a":1,"b":2},"payload":` + start + rest + `}}`)
		attached := wire.AppendAttachment([]byte(invoke(`{}`)), jsontext.Value(start+rest+"} "))
		for _, frame := range [][]byte{[]byte(inline), attached} {
			var m wire.Message
			(&wire.Decoder{Depth: depth, Attachments: true}).Decode(frame, &m)
			var members []wire.Member
			for name, value := range wire.Members(m.Call.Payload) {
				members = append(members, wire.Member{Name: name, Value: value})
			}
			if (m.Call.Outline != nil || rest == `"a":1`) && !reflect.DeepEqual(m.Call.Outline, members) {
				t.Fatalf("%q has the outline %.20q", rest, m.Call.Outline)
			}
		}
	})
}

func TestAttachmentsNeedAnAgreementAndAPlace(t *testing.T) {
	var m wire.Message
	call := wire.AppendAttachment(wire.AppendCall(nil, 1, wire.MethodInvoke, new(wire.Call)), jsontext.Value("1"))
	if (&wire.Decoder{Depth: depth}).Decode(call, &m); m.Fault == nil {
		t.Error("an attachment was taken unagreed")
	}
	hello := wire.AppendAttachment(wire.AppendRequest(nil, 1, wire.MethodHello, jsontext.Value("{}")), jsontext.Value("1"))
	if (&wire.Decoder{Depth: depth, Attachments: true}).Decode(hello, &m); m.Fault == nil {
		t.Error("a request that is no call took an attachment")
	}
}
