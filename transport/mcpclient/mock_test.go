package mcpclient_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

type asked struct {
	*http.Request `json:"-"`
	ID            jsontext.Value `json:"id"`
	Method        string         `json:"method"`
	Params        struct {
		Name   string `json:"name"`
		Cursor string `json:"cursor"`
	} `json:"params"`
}

func (a asked) answer(result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, a.ID, result)
}

// mock is a server of revision 2025-03-26, whose every initialize begins a session with the next number.
func mock(serve func(w http.ResponseWriter, a asked)) http.Handler {
	var sessions atomic.Int32
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a := asked{Request: r}
		switch _ = json.UnmarshalRead(r.Body, &a); a.Method {
		case "server/discover":
			http.Error(w, "no session", http.StatusBadRequest)
		case "initialize":
			w.Header().Set("Mcp-Session-Id", fmt.Sprint(sessions.Add(1)))
			fmt.Fprint(w, a.answer(`{"protocolVersion":"2025-03-26","capabilities":{"tools":{}}}`))
		case "notifications/initialized", "notifications/cancelled":
			w.WriteHeader(http.StatusAccepted)
		default:
			serve(w, a)
		}
	})
}

func TestARepeatedCursorIsStoppedAndToolsStayAsListed(t *testing.T) {
	t.Parallel()
	const listed = `{"name":"b","annotations":{"readOnlyHint":false},"inputSchema":{"oneOf":[{"$ref":"#/$defs/n"}],"$defs":{"n":{"maximum":9007199254740993}}},"outputSchema":{},"_meta":{"x":1.0}}`
	g := open(t, at(t, mock(func(w http.ResponseWriter, a asked) {
		tools := map[string]string{"": `{"name":"a"},{"name":7}`, "again": listed}[a.Params.Cursor]
		fmt.Fprint(w, a.answer(`{"tools":[`+tools+`],"nextCursor":"again"}`))
	}))).describe()
	if len(g.described.Capabilities) != 2 || string(g.operation("b").MCP.Tool) != listed {
		t.Errorf("got %+v", g.described.Capabilities)
	}
	contains(t, strings.Join(g.described.Notes(), "\n"), "repeats a cursor", "cannot be read")
}

func TestUntidyAndInterruptedEventsGiveOneResult(t *testing.T) {
	t.Parallel()
	var interrupted atomic.Pointer[asked]
	g := open(t, at(t, mock(func(w http.ResponseWriter, a asked) {
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		switch {
		case a.Params.Name == "untidy":
			fmt.Fprintf(w, ": hello\r\n\r\nid: 1\r\ndata:\r\n\r\nevent: message\r\ndata:%s\r\n\r\n", strings.Replace(a.answer(`{"ok":1}`), ",", ",\r\ndata:", 1))
		case a.Params.Name == "resumed":
			interrupted.Store(&a)
			fmt.Fprint(w, "id: e7\nretry: 1\ndata:\n\n")
		case a.Header.Get("Last-Event-Id") == "e7":
			fmt.Fprintf(w, "data: %s\n\n", interrupted.Load().answer(`{"ok":2}`))
		}
	})))
	contains(t, g.call("untidy", "{}"), `{"ok":1}`)
	contains(t, g.call("resumed", "{}"), `{"ok":2}`)
	g.fail(wire.Call{Operation: "cut"}, wire.AllAgentsFailed, wire.Unknown)
}

func TestFailuresAreClassifiedAndNeverSentTwice(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	config := at(t, mock(func(w http.ResponseWriter, a asked) {
		if a.Method == "tools/call" {
			calls.Add(1)
		}
		switch a.Params.Name {
		case "400", "429", "500":
			w.WriteHeader(map[string]int{"400": 400, "429": 429, "500": 500}[a.Params.Name])
			fmt.Fprint(w, a.Header.Get("Authorization"))
		case "drop":
			panic(http.ErrAbortHandler)
		case "page":
			fmt.Fprint(w, "<html>")
		case "reserved":
			fmt.Fprintf(w, `{"id":%s,"error":{"code":-32001,"message":"no"}}`, a.ID)
		case "hang":
			<-a.Context().Done()
		default:
			fmt.Fprint(w, a.answer("{}"))
		}
	}))
	config.Endpoint.Auth = &wire.Auth{Mode: wire.AuthBearer, SecretID: "key"}
	config.Secrets = func(string, egress.Use) (string, error) { return "a-long-secret", nil }
	g := open(t, config)
	contains(t, g.fail(wire.Call{Operation: "400"}, wire.AgentError, wire.Yes).Message, "Bearer [redacted]")
	g.fail(wire.Call{Operation: "429"}, wire.RateLimited, wire.No)
	g.fail(wire.Call{Operation: "500"}, wire.AllAgentsFailed, wire.Unknown)
	g.fail(wire.Call{Operation: "drop"}, wire.AllAgentsFailed, wire.Unknown)
	g.fail(wire.Call{Operation: "page"}, wire.InvalidResponse, wire.Unknown)
	g.fail(wire.Call{Operation: "reserved"}, wire.AgentError, wire.Yes)
	g.fail(wire.Call{Operation: "hang", Timeout: 300 * time.Millisecond}, wire.Timeout, wire.Unknown)
	if calls.Load() != 7 {
		t.Errorf("the server saw %d calls", calls.Load())
	}
}

func TestASessionThatIsForgottenWithStatus400IsSetUpAgain(t *testing.T) {
	t.Parallel()
	g := open(t, at(t, mock(func(w http.ResponseWriter, a asked) {
		if a.Header.Get("Mcp-Session-Id") == "1" {
			w.WriteHeader(http.StatusBadRequest)
		}
		fmt.Fprint(w, a.answer(`{"session":`+a.Header.Get("Mcp-Session-Id")+`}`))
	})))
	contains(t, g.call("any", "{}"), `"session":2`)
}

func TestWithoutASessionNothingHasRun(t *testing.T) {
	t.Parallel()
	contains(t, open(t, at(t, http.NotFoundHandler())).fail(wire.Call{Operation: "any"}, wire.AllAgentsFailed, wire.No).Message, "404")

	silent := open(t, at(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_ = json.UnmarshalRead(r.Body, new(any))
		<-r.Context().Done()
	})))
	silent.fail(wire.Call{Operation: "any", Timeout: 50 * time.Millisecond}, wire.Timeout, wire.No)

	config := at(t, mock(nil))
	config.Dialer.Allow = func(string, int) bool { return false }
	open(t, config).fail(wire.Call{Operation: "any"}, wire.PermissionDenied, wire.No)
}
