package front_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/agent-reach/reach/transport/front"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
)

const payload = `{"n": 9007199254740993, "名":"库存<\u0041>"}`

// bodies holds one call for each path that takes calls.
var bodies = map[string]string{
	"/rpc":   invoke(`{"capability":"a.b","payload":` + payload + `}`),
	"/route": `{"target_capability":"a.b","payload":` + payload + `}`,
}

func TestPayloadPassesByteForByteHoweverTheBodyWasSaved(t *testing.T) {
	h := start(t, nil)
	for path, body := range bodies {
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(body)
		for _, saved := range []string{body, "\uFEFF" + body + "\r\n", wide} {
			h.do(t, "POST "+path, saved, "Content-Type", "application/x-www-form-urlencoded").want(t, 200, `"response":`+payload)
			if call := receive(t, h.calls); "/"+call.Via != path {
				t.Errorf("%s came via %q", path, call.Via)
			}
		}
	}
}

func TestStatuses(t *testing.T) {
	h := start(t, nil)
	h.do(t, "POST /auth", `{"jsonrpc":"2.0","id":1,"method":"reach.auth.renew"}`).want(t, 200, `"result":"reach.auth.renew"`)
	h.do(t, "POST /rpc", `{"jsonrpc":"2.0","method":"reach.call.invoke","params":{}}`, "Accept", "text/event-stream").want(t, 204)
	h.do(t, "POST /rpc", "["+bodies["/rpc"]+",1]").want(t, 200, payload, "-32600")
	h.do(t, "POST /rpc", "{").want(t, 200, "-32700")
	h.do(t, "POST /rpc", "", "Authorization", "Bearer stale").want(t, 401, `"code":401`)
	h.do(t, "GET /ws", "", "Authorization", "Bearer stale").want(t, 401, `"code":401`)
	h.do(t, "POST /route", "", "Authorization", "Bearer stale").want(t, 401, `"ok":false,"error":"unauthenticated"`)
	h.do(t, "GET /ws", "").want(t, 426, "POST /rpc")
	h.do(t, "GET /rpc", "").want(t, 405, "takes POST")
	h.do(t, "GET /", "").want(t, 404, "POST /route")
}

func TestRouteEnvelope(t *testing.T) {
	h := start(t, nil)
	h.do(t, "POST /route", `{"request_id":"r","from":"f","target_capability":"c","timeout_ms":5,"retry":2,"context":"x",
		"session_id":"s","idempotency_key":"k","trace_id":"t","intent":"i","version":"v","region":"eu"}`,
	).want(t, 200, `{"ok":true,"request_id":"r","response":{}}`)
	c := receive(t, h.calls)
	got := fmt.Sprintln(c.From, c.Capability, c.Timeout, *c.Retry, c.Context, c.SessionID, c.IdempotencyKey, c.TraceID, c.Intent, c.Version, c.Region)
	if want := "f c 5ms 2 x s k t i v eu\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRouteErrors(t *testing.T) {
	h := start(t, func(_ context.Context, call *wire.Call) (wire.Reply, error) {
		return wire.Reply{}, &wire.Error{Reason: wire.Reason(call.Capability), Executed: wire.No, RequestID: "r", TraceID: "t", Rule: "q", RetryAfterMS: 1001}
	})
	h.do(t, "POST /route", `{"target_capability":"service_not_found"}`).want(t, 503, `"error":"no_available_agent"`)
	limited := h.do(t, "POST /route", `{"target_capability":"quota_exceeded"}`, "Accept", "text/event-stream")
	limited.want(t, 429, `"request_id":"r"`, `"executed":"no"`, `"trace_id":"t"`, `"rule":"q"`)
	if got := limited.header.Get("Retry-After"); got != "2" {
		t.Errorf("Retry-After is %q", got)
	}
}

func TestUnreadableCallsReachTheSession(t *testing.T) {
	h := start(t, nil)
	for _, c := range []struct {
		path, body string
		status     int
		says       string
	}{
		{"/route", ``, 422, "empty"},
		{"/route", `[]`, 422, "must be a JSON object"},
		{"/route", `{}`, 422, "target_capability is missing"},
		{"/route", `{"target_capability":"a"`, 422, "JSON"},
		{"/route", `{"target_capability":"a"} 1`, 422, "more after"},
		{"/route", `{"target_capability":"a","timeout":1}`, 422, `unknown key \"timeout\"`},
		{"/route", `{"target_capability":"a","from":1}`, 422, "from must be a string"},
		{"/route", `{"target_capability":"a","payload":{"a":1,"a":2}}`, 422, "duplicate"},
		{"/route", `{"target_capability":"a","payload":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + `}`, 413, "json_depth"},
		{"/route", strings.Repeat(" ", messageBytes+1), 413, "message_bytes"},
		{"/rpc", strings.Repeat(" ", messageBytes+1), 413, "message_bytes"},
		{"/rpc", invoke(`{"Operation":"x"}`), 200, "unknown key"},
		{"/rpc", invoke(`{"payload":nope}`), 200, "-32700"},
	} {
		h.do(t, "POST "+c.path, c.body).want(t, c.status, c.says)
		if receive(t, h.calls).Refusal == nil {
			t.Errorf("%.40q was accepted", c.body)
		}
	}
}

func TestHeadersFillWhatTheCallLeftEmpty(t *testing.T) {
	h := start(t, nil)
	for path, body := range bodies {
		h.do(t, "POST "+path, body, "Reach-Context", "a%20b", "Reach-Request-Id", "%E5%BA%93", "traceparent", "00-1").want(t, 200)
		if c := receive(t, h.calls); c.Context != "a%20b" || c.RequestID != "库" || c.Traceparent != "00-1" {
			t.Errorf("%s gave %+v", path, c)
		}
	}
	h.do(t, "POST /rpc", invoke(`{"request_id":"own"}`), "Reach-Request-Id", "other").want(t, 200, `"own"`)
	h.do(t, "POST /rpc", invoke(`{}`), "Reach-Request-Id", "50%").want(t, 200, `"50%"`)
	h.do(t, "POST /rpc", invoke(`{}`), "Reach-Request-Id", strings.Repeat("x", 513)).want(t, 200, "invalid_payload")
}

func TestUnfinishedBodiesAreAnswered(t *testing.T) {
	h := start(t, nil, func(c *front.Config) { c.TransferTimeout = 200 * time.Millisecond })
	for rest, status := range map[string]int{
		"Content-Length: 1000000000\r\n\r\n":                                       413,
		"Transfer-Encoding: chunked\r\n\r\n2000\r\n" + strings.Repeat(" ", 0x2000): 413,
		"Content-Length: 10\r\n\r\n{":                                              504,
		"Content-Length: 10\r\nAuthorization: Bearer stale\r\n\r\n{":               401,
	} {
		conn, err := net.Dial("tcp", h.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		fmt.Fprint(conn, "POST /rpc HTTP/1.1\r\nHost: hub\r\n"+rest)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil || response.StatusCode != status {
			t.Fatalf("%.40q gave %v, %v", rest, response, err)
		}
		response.Body.Close()
	}
}

func TestProgressArrivesWhileTheCallRuns(t *testing.T) {
	seen := make(chan struct{})
	h := start(t, func(ctx context.Context, call *wire.Call) (wire.Reply, error) {
		call.Progress.Report(jsontext.Value("[1,\r\n2]"))
		select {
		case <-seen:
		case <-ctx.Done():
		}
		return wire.Reply{Response: call.Payload}, nil
	})
	for path, body := range bodies {
		response := h.open(t, "POST "+path, body, "Accept", "application/json, text/event-stream")
		events := bufio.NewReader(response.Body)
		first, _ := events.ReadString(']')
		seen <- struct{}{}
		rest, _ := io.ReadAll(events)
		response.Body.Close()
		answer{response.StatusCode, response.Header, first + string(rest)}.want(t, 200, "event: progress\ndata: ", "[1,\ndata: 2]", "\n\ndata: {", payload)
	}
}

func TestDisconnectCancels(t *testing.T) {
	cancelled := make(chan error)
	h := start(t, func(ctx context.Context, call *wire.Call) (wire.Reply, error) {
		call.Progress.Report(jsontext.Value("1"))
		<-ctx.Done()
		cancelled <- ctx.Err()
		return wire.Reply{}, ctx.Err()
	})
	for path, body := range bodies {
		h.open(t, "POST "+path, body, "Accept", "text/event-stream").Body.Close()
		if receive(t, cancelled) == nil {
			t.Errorf("%s was not cancelled", path)
		}
	}
}

func FuzzRoute(f *testing.F) {
	f.Add(bodies["/route"])
	f.Add(`{"from":"a","intent":null,"retry":true,"target_capability":"\u0041",}`)
	h := start(f, nil)
	f.Fuzz(func(t *testing.T, body string) {
		recorder := httptest.NewRecorder()
		h.front.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/route", strings.NewReader(" "+body)))
		if !jsontext.Value(recorder.Body.Bytes()).IsValid() || recorder.Code == http.StatusOK && !jsontext.Value(body).IsValid() {
			t.Errorf("%q gave %d %s", body, recorder.Code, recorder.Body)
		}
	})
}

func BenchmarkPost(b *testing.B) {
	h := start(b, nil)
	for path, body := range bodies {
		b.Run(path[1:], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				h.do(b, "POST "+path, body)
			}
		})
	}
}
