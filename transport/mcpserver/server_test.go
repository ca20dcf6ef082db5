package mcpserver

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/front"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

// echoes offers the tool echo, which reports its payload as progress and returns
// it, and the MCP tool relay, whose payload is its result.
type echoes struct{}

func (e echoes) Admit(r *http.Request) (front.Session, error) {
	if r.Header.Get("Authorization") == "Bearer wrong" {
		return nil, wire.Refuse(wire.Unauthenticated, "the token is wrong")
	}
	return e, nil
}

func (echoes) Attach(*rpc.Conn, func(string)) {}
func (echoes) Close()                         {}

func (echoes) Handle(_ context.Context, call *wire.Call) (wire.Reply, error) {
	if call.Refusal != nil {
		return wire.Reply{}, call.Refusal
	}
	if call.Progress != nil {
		call.Progress.Report(call.Payload)
	}
	return wire.Reply{Response: call.Payload}, nil
}

func (echoes) Serve(ctx context.Context, request *wire.Request) (any, error) {
	if request.Method == wire.MethodWatch {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	var query wire.ToolQuery
	var page wire.ToolPage
	err := request.Decode(&query)
	switch query.Name {
	case "echo":
		page.Tools = []wire.Tool{{Input: wire.ToolSchema{Schema: jsontext.Value(`{"properties":{"zone":{"x-mcp-header":"Zone"}}}`)}}}
	case "relay":
		page.Tools = []wire.Tool{{MCP: &wire.MCPOperation{}}}
	case "abroad":
		page.Unreachable = []string{"eu"}
	}
	return page, err
}

const modernMeta = `"_meta":{"` + metaRevision + `":"2026-07-28","` + metaCapabilities + `":{}}`

func asks(method, params string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":{` + params + `}}`
}

func TestHTTPAnswers(t *testing.T) {
	limits := wire.DefaultLimits()
	limits.MessageBytes = 1 << 10
	server := New(Config{Gate: echoes{}, Limits: limits})
	defer server.Close()
	const modernCall = "Mcp-Protocol-Version: 2026-07-28\nMcp-Method: tools/call\nMcp-Name: echo\n"
	zoned := asks("tools/call", `"name":"echo","arguments":{"zone":"东"},`+modernMeta)
	for name, c := range map[string]struct {
		path, headers, body string
		status              int
		want                string
	}{
		"a foreign origin":       {"", "Origin: https://elsewhere.example", asks("ping", ""), 403, "Origin"},
		"its own origin":         {"", "Origin: http://example.com", asks("ping", ""), 200, `"result":{}`},
		"a wrong token":          {"", "Authorization: Bearer wrong", asks("ping", ""), 401, "unauthenticated"},
		"an unknown mode":        {"?mode=find", "", asks("ping", ""), 400, "mode=search"},
		"a BOM":                  {"", "", "\uFEFF" + asks("ping", "") + "\r\n", 200, `"result":{}`},
		"broken JSON":            {"", "", `{"jsonrpc":`, 400, "-32700"},
		"a repeated key":         {"", "", asks("tools/call", `"name":"echo","name":"relay"`), 400, "-32700"},
		"no message":             {"", "", `{"id":1}`, 400, "-32600"},
		"an empty array":         {"", "", `[]`, 400, "-32600"},
		"too much":               {"", "", asks("ping", strings.Repeat(" ", 1<<10)), 413, "limits.message_bytes"},
		"a notification":         {"", "", `{"jsonrpc":"2.0","method":"notifications/initialized"}`, 202, ""},
		"an array":               {"", "", "[" + asks("ping", "") + "," + asks("nothing", "") + "]", 200, `"result":{}},{"jsonrpc":"2.0","id":1,"error":{"code":-32601`},
		"a strange revision":     {"", "", asks("initialize", `"protocolVersion":"1999-01-01"`), 200, `"protocolVersion":"2025-11-25"`},
		"a strange header":       {"", "Mcp-Protocol-Version: 1999-01-01", asks("ping", ""), 400, "-32022"},
		"no _meta":               {"", modernCall, asks("tools/call", `"name":"echo"`), 400, "-32602"},
		"another name":           {"", modernCall, asks("tools/call", `"name":"relay",`+modernMeta), 400, "-32020"},
		"a missing mirror":       {"", modernCall, zoned, 400, "Mcp-Param-Zone"},
		"an encoded mirror":      {"", modernCall + "Mcp-Param-Zone: =?base64?5Lic?=", zoned, 200, `"resultType":"complete"`},
		"a made-up cursor":       {"", "", asks("tools/list", `"cursor":"page 2"`), 200, "-32602"},
		"an unknown tool":        {"", "", asks("tools/call", `"name":"nothing"`), 200, "-32602"},
		"a silent region":        {"", "", asks("tools/call", `"name":"abroad"`), 200, "eu cannot be asked"},
		"resources of everyone":  {"", "", asks("resources/list", ""), 200, "/mcp/SERVICE"},
		"a question unasked":     {"", "", asks("tools/call", `"name":"relay","arguments":{"resultType":"input_required","inputRequests":{"a":{"method":"roots/list"}}}`), 200, "does not offer"},
		"questions without end":  {"", "", asks("tools/call", `"name":"relay","arguments":{"resultType":"input_required"}`), 200, "16 rounds"},
		"progress of any shape":  {"", "Accept: text/event-stream", asks("tools/call", "\"name\":\"echo\",\"arguments\":{\r\n\"a\":1},\"_meta\":{\"progressToken\":0}"), 200, `"structuredContent":{"a":1}}}` + "\n\n"},
		"a log below the level":  {"", "Accept: text/event-stream", asks("tools/call", `"name":"relay","arguments":{"log":{"level":"debug"}}`), 200, "^" + `{"jsonrpc":"2.0","id":1`},
		"a log above the level":  {"", "Accept: text/event-stream", asks("tools/call", `"name":"relay","arguments":{"log":{"level":"error"}}`), 200, "notifications/message"},
		"an intent of no string": {"", "", asks("tools/call", `"name":"echo","_meta":{"reach/intent":1}`), 200, "must be a string"},
	} {
		request, response := httptest.NewRequest(http.MethodPost, Path+c.path, strings.NewReader(c.body)), httptest.NewRecorder()
		for line := range strings.Lines(c.headers) {
			header, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
			request.Header.Set(header, value)
		}
		if server.ServeHTTP(response, request); response.Code != c.status || !strings.Contains("^"+response.Body.String(), c.want) {
			t.Errorf("%s: got %d %s, want %d with %s", name, response.Code, response.Body, c.status, c.want)
		}
	}
}

func TestStdioReadsPastBadLinesAndAnswersBeforeItEnds(t *testing.T) {
	in := "\uFEFF" + asks("initialize", "") + "\r\n\n" + `{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n" +
		"hello\n" + strings.Repeat("x", 5<<20) + "\n" + asks("tools/call", `"name":"echo","arguments":{"n":1e400}`)
	var out strings.Builder
	if err := New(Config{}).ServeStdio(t.Context(), echoes{}, View{}, strings.NewReader(in), &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"serverInfo", "-32700", "too_large", `"structuredContent":{"n":1e400}`} {
		if !strings.Contains(out.String(), want) || strings.Count(out.String(), "\n") != 4 {
			t.Fatalf("want four lines, one with %s:\n%s", want, &out)
		}
	}
}

func FuzzStdioWritesOnlyJSON(f *testing.F) {
	f.Add(asks("tools/call", `"name":"echo","arguments":{"progress":1,"total":2},"_meta":{"progressToken":1}`))
	f.Add(asks("tools/call", `"name":"relay","arguments":{"resultType":"complete"},`+modernMeta))
	f.Add("[" + asks("tools/list", `"cursor":"e30"`) + "," + asks("logging/setLevel", `"level":"info"`) + "]")
	f.Fuzz(func(t *testing.T, in string) {
		if strings.Contains(in, "input_required") || strings.Contains(in, "listen") {
			return // These may wait for a client.
		}
		var out strings.Builder
		if err := New(Config{}).ServeStdio(t.Context(), echoes{}, View{}, strings.NewReader(in), &out); err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(out.String()) {
			if !jsontext.Value(line).IsValid() {
				t.Fatalf("%q is not JSON", line)
			}
		}
	})
}

func TestEachRoundOfAOnceToolHasOneKey(t *testing.T) {
	key := func(answers string) string { return roundKey("k", jsontext.Value(answers)) }
	second := key(`{"requestState":"a","inputResponses":{"ok":true}}`)
	if key(`{}`) != "k" || second == "k" || second == key(`{"requestState":"b"}`) || second != key(`{"requestState":"a","inputResponses":{"ok":false}}`) {
		t.Fatalf("the first round has %q and the second %q", key(`{}`), second)
	}
}
