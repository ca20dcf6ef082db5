package wire

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

var plainSamples = []string{
	`{"jsonrpc":"2.0","id":7,"method":"reach.call.invoke","params":{"service":"s","operation":"o","payload":{"a":[1,-0.5e+3,true,null]},"policy_hint":{"x":"y"}}}`,
	` { "jsonrpc" : "2.0" , "result" : { "response" : [ [ ] , { } , "库存\n\u00e9\\" ] , "attempts" : 1 } , "id" : 1 } `,
	`[{"a":1,"b":{"c":"\ud83d\ude00"}},{"a":2,"b":{"c":3,"a":4}},{"b":5,"a":6},{"b":7},{"b":8,"a":9}]`,
	`{"params":{"payload":{"a":{"a":1},"b":{"a":false}}},"method":"reach.call.execute","id":"x","jsonrpc":"2.0"}`,
}

func isPlain(value []byte) bool { return new(scanner).readWhole(value, quick) == nil }

func TestUsualMessagesArePlain(t *testing.T) {
	for _, sample := range plainSamples {
		if !isPlain([]byte(sample)) {
			t.Errorf("gave up on %s", sample)
		}
	}
}

func FuzzPlainReaderAgreesWithTheLibrary(f *testing.F) {
	for _, sample := range plainSamples {
		f.Add([]byte(sample))
		// Every one-byte slip of a valid message, which is where a reader would go wrong.
		for i := range len(sample) {
			f.Add([]byte(sample[:i] + sample[i+1:]))
			f.Add([]byte(sample[:i] + "," + sample[i:]))
		}
	}
	for _, odd := range []string{
		`{"a":1,"a":2}`, `{"a":1,"\u0061":2}`, `"\ud800"`, `"\uDC00"`, `"\ud83d\u0041"`, `"\ude00\ud83d"`,
		`[{"a":1,"b":2},{"b":1,"b":2}]`, `[{"a":1,"b":2},{"a":1,"b":2,"a":3}]`, `[{"a":1,"b":2},{"b":1},{"b":1,"b":2}]`, `[{"a":1,"b":2},{,"b":2}]`,
		"\"\xff\"", "\"\x00\"", "1\x00", `01`, `1.`, `-`, `[1,]`, `{"a":1,}`,
		`["a long \"] text ]]}\\",[[[[[[[[[]]]]]]]]],"\\\"{{"]`, `"\u00G0"`, `nul`, `{} {}`, ``, strings.Repeat("[", 40) + strings.Repeat("]", 40),
	} {
		f.Add([]byte(odd))
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		if isPlain(frame) && !jsontext.Value(frame).IsValid() {
			t.Fatalf("accepted %q", frame)
		}
		d := Decoder{Depth: 128, ExpectsReply: func(id jsontext.Value) bool { return id[0] == '1' }}
		var quickly, closely Message
		d.Decode(frame, &quickly)
		d.decodeClosely(frame, &closely)
		if quickly.Call.Outline = nil; !reflect.DeepEqual(quickly, closely) {
			t.Fatalf("%q was read as\n%+v, but jsontext gives\n%+v", frame, quickly, closely)
		}
		// What is not valid must only do a trusting reader no harm.
		trusting := Decoder{Trusting: true, ExpectsReply: d.ExpectsReply}
		trusting.Decode(frame, &quickly)
		trusting.decodeClosely(frame, &closely)
		size := ValueSize(bytes.TrimSpace(frame))
		if jsontext.Value(frame).IsValid() && (!reflect.DeepEqual(quickly, closely) || size != len(bytes.TrimSpace(frame))) {
			t.Fatalf("%q was measured as %d bytes and trustingly read as\n%+v, but jsontext gives\n%+v", frame, size, quickly, closely)
		}
	})
}

func TestMembersCarryOnPastWhatIsNotPlain(t *testing.T) {
	var got []string
	for name, value := range Members([]byte(` {"a":1,"b":{"c":"\ud83d\ude00"},"\u0064":[], "e":null}`)) {
		got = append(got, string(name)+"="+string(value))
	}
	if want := `a=1 b={"c":"\ud83d\ude00"} d=[] e=null`; strings.Join(got, " ") != want {
		t.Fatalf("got %q, want %s", got, want)
	}
	for name := range Members([]byte(`[{"a":1}]`)) {
		t.Fatalf("an array has the member %s", name)
	}
}
