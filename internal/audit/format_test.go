package audit

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

func formatLine(r *Record) []byte {
	record := appendRecord(nil, r, appendOrigin(nil, "us-1", "us"))
	line, _ := newChainer().appendLine(nil, trimNewline(record), link{})
	return line
}

// stored is a plain reading of what the log does to text.
func stored(s string) string {
	if len(s) > maxText {
		s = clip(s) + "…"
	}
	return string([]rune(s))
}

func FuzzLineParsesBack(f *testing.F) {
	f.Add("t-1", "价格", uint64(1), uint32(1500), []byte(`{"n":12345678901234567890}`))
	f.Add(`","seq":9,"chain":"\`, "a\r\nb\x00\x1b[2J\u2028\u0085\u202e\xff", uint64(1<<63), uint32(0), []byte("{\n\"a\":1,\"a\":2}"))
	f.Add(strings.Repeat("界", maxText), "", uint64(7), uint32(999), []byte("\xff"))
	f.Fuzz(func(t *testing.T, a, b string, span uint64, micros uint32, body []byte) {
		span, body = span|1, append(body[:len(body):len(body)], ' ')
		at, cost := time.UnixMicro(int64(span>>8)).UTC(), time.Duration(micros)*time.Microsecond
		line := formatLine(&Record{
			Time: at, TraceID: a, RequestID: b, Span: span, Parent: 1, Forwarded: true,
			From: a, To: b, Operation: a, Capability: cmp.Or(b, "c"), Version: a, Intent: b, Via: a,
			Status: b, Executed: a, Detail: b, Action: a, Target: b, Cost: cost, Rules: []string{a, b},
			Attempts: []Attempt{{Region: a, Hub: b, Instance: a, Status: b, Start: cost}, {Cost: cost}},
			Payload:  body, Sample: &Sample{Redact: []string{a}},
		})
		got, err := ParseEntry(line)
		must(t, err)
		if bytes.ContainsAny(got.Raw, "\r\n\x1b\u0085\u2028\u202e") {
			t.Errorf("a control character is in %q", line)
		}
		if _, id, _ := lineKeys(line); !bytes.Equal(id, appendText(nil, a)) {
			t.Errorf("indexed under %s", id)
		}
		l, _, _ := parseLink(line)
		a, b = stored(a), stored(b)
		ms, sum := float64(micros)/1000, sha256.Sum256(body)
		want := Entry{
			Time: at, Hub: "us-1", Region: "us", TraceID: a, RequestID: b,
			Span: fmt.Sprintf("%016x", span), Parent: "0000000000000001", Forwarded: true,
			From: a, To: b, Operation: a, Capability: cmp.Or(b, "c"), Version: a, Intent: b, Via: a,
			Status: b, Executed: a, Detail: b, Action: a, Target: b, CostMS: ms, Rules: []string{a, b},
			Attempts:    []EntryAttempt{{Region: a, Hub: b, Instance: a, Status: b, StartMS: ms}, {CostMS: ms}},
			PayloadSize: len(body), PayloadDigest: fmt.Sprintf("%x", sum[:digestSize]), Payload: got.Payload,
			Seq: 1, Chain: fmt.Sprintf("%x", l.Chain[:]), Raw: trimNewline(line),
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	})
}

func TestSamplesAreRedacted(t *testing.T) {
	deep := func(inner string, n int) string { return strings.Repeat("[", n) + inner + strings.Repeat("]", n) }
	for body, want := range map[string]string{
		"{\r\n \"id\": 12345678901234567890.10, \"名\": \"价格\"}": `{"id":12345678901234567890.10,"名":"价格"}`,

		`{"a":[{"PassWord":{"x":1}}],"b":[],"c":{}}`: `{"a":[{"PassWord":"[redacted]"}],"b":[],"c":{}}`,
		`{"pass\u0077ord":1,"password":2}`:           `{"password":"[redacted]","password":"[redacted]"}`,
		`{"card":[{"number":4}],"number":5}`:         `{"card":[{"number":"[redacted]"}],"number":5}`,
		`{"discard":{"number":null},"card":true}`:    `{"discard":{"number":null},"card":true}`,
		`{"password":"hunter2"`:                      notJSONValue,
		`{} "hunter2"`:                               notJSONValue,
		deep("1", 500):                               deep(tooDeepValue, maxSampleDepth+1),
	} {
		e, err := ParseEntry(formatLine(&Record{Response: []byte(body), Sample: &Sample{Redact: []string{"password", "Card.Number"}}}))
		if err != nil || !bytes.Equal(e.Response, jsontext.Value(want)) {
			t.Errorf("%s: got %s, %v; want %s", body, e.Response, err, want)
		}
	}
}

// The fixture is a log as the first release wrote it. It must always be readable.
func TestVersion1LogIsStillRead(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", "v1"))))
	l := open(t, Config{Dir: dir})
	l.Write(call("t-1"))
	wantIntact(t, l)
	entries, err := l.Trace("t-1")
	if err != nil || len(entries) != 3 || entries[0].Capability != "pricing.quote" || entries[0].Payload != nil {
		t.Errorf("got %+v, %v", entries, err)
	}
}
