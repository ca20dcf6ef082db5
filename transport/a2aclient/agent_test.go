package a2aclient_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-reach/reach/transport/a2aclient"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	modernCard = `{"name":"n","supportedInterfaces":[{"url":"grpc.example:1","protocolBinding":"GRPC","protocolVersion":"1.0"},` +
		`{"url":"ADDRESS","protocolBinding":"JSONRPC","protocolVersion":"1.0"}]}`
	legacyCard = `{"name":"n","protocolVersion":"0.3.0","url":"ADDRESS","capabilities":{"streaming":true}}`
	doneTask   = `{"id":"t-1","contextId":"c-1","status":{"state":"TASK_STATE_COMPLETED"}}`
)

// mock is an agent at /inner/x that answers every request alike.
type mock struct {
	*httptest.Server
	// last is the latest request's credentials and body.
	last atomic.Pointer[string]
}

func serve(t *testing.T, cardPath, card, answer string) *mock {
	m, mux := new(mock), http.NewServeMux()
	mux.HandleFunc("GET "+cardPath, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, strings.ReplaceAll(card, "ADDRESS", "http://"+r.Host+"/inner/x"))
	})
	mux.HandleFunc("POST /inner/x", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m.last.Store(new(r.Header.Get("Authorization") + " " + string(body)))
		if strings.Contains(answer, "data:") {
			w.Header().Set("Content-Type", "text/event-stream")
		}
		fmt.Fprint(w, answer)
		if strings.HasSuffix(answer, ": hang\n") && strings.Contains(string(body), "message/stream") {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}
	})
	m.Server = httptest.NewServer(mux)
	t.Cleanup(m.Close)
	return m
}

func result(value string) string { return `{"jsonrpc":"2.0","id":1,"result":` + value + `}` }

func open(t *testing.T, url string, dialer egress.Dialer) *a2aclient.Agent {
	agent, err := a2aclient.New(a2aclient.Config{
		Endpoint: wire.Endpoint{Transport: &wire.Transport{Type: wire.TransportA2A, BaseURL: url}, Auth: &wire.Auth{Mode: wire.AuthBearer, SecretID: "s"}},
		Secrets:  func(string, egress.Use) (string, error) { return "open-sesame-1234567890", nil },
		Dialer:   dialer,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(agent.Close)
	return agent
}

func call(ctx context.Context, agent *a2aclient.Agent, c wire.Call) (string, error) {
	c.Operation, c.From, c.Timeout = cmp.Or(c.Operation, wire.A2ASendMessage), cmp.Or(c.From, "ann"), cmp.Or(c.Timeout, time.Minute)
	if c.Payload == nil {
		c.Payload = []byte(`{"text":"hi"}`)
	}
	meta := wire.ReadA2AMeta(c.Meta)
	meta.Key = []byte("key")
	c.Meta = meta.Encode()
	reply, err := agent.Handle(ctx, &c)
	return string(reply.Response), err
}

func want(t *testing.T, got string, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err != nil || !strings.Contains(got, part) {
			t.Fatalf("want %s, got %s (%v)", part, got, err)
		}
	}
}

func TestTheCardIsFound(t *testing.T) {
	for _, c := range []struct{ given, card string }{
		{"", "/.well-known/agent-card.json"},
		{"/", "/.well-known/agent.json"},
		{"/inner/x", "/inner/x/.well-known/agent-card.json"},
		{"/inner/x/", "/inner/x/.well-known/agent.json"},
		{"/inner/x", "/.well-known/agent-card.json"},
		{"/cards/poet.json", "/cards/poet.json"},
		{"/card", "/card"},
	} {
		m := serve(t, c.card, "\uFEFF"+modernCard, result(`{"task":`+doneTask+`}`))
		got, err := call(t.Context(), open(t, m.URL+c.given, egress.Dialer{}), wire.Call{})
		want(t, got, err, "TASK_STATE_COMPLETED")
		want(t, *m.last.Load(), nil, "Bearer open-sesame", `"SendMessage"`, `"role":"ROLE_USER"`)
	}
	_, err := open(t, serve(t, "/elsewhere", modernCard, "").URL, egress.Dialer{}).Describe(t.Context())
	want(t, fmt.Sprint(err), nil, "no agent card")
	_, err = open(t, serve(t, "/c", `{"name":"n","url":"ADDRESS","preferredTransport":"GRPC"}`, "").URL+"/c", egress.Dialer{}).Describe(t.Context())
	want(t, fmt.Sprint(err), nil, "JSON-RPC")
}

func TestAnotherOriginGetsNoCredentialsAndNeedsAGrant(t *testing.T) {
	other := serve(t, "/unused", "", result(`{"task":`+doneTask+`}`))
	home := serve(t, "/c", strings.ReplaceAll(modernCard, "ADDRESS", other.URL+"/inner/x"), "")
	onlyHome := egress.Dialer{Allow: func(_ string, port int) bool { return strings.HasSuffix(home.URL, fmt.Sprint(":", port)) }}
	if _, err := call(t.Context(), open(t, home.URL+"/c", onlyHome), wire.Call{}); !errors.Is(err, wire.PermissionDenied) || other.last.Load() != nil {
		t.Fatalf("without a grant: %v", err)
	}
	got, err := call(t.Context(), open(t, home.URL+"/c", egress.Dialer{}), wire.Call{})
	if want(t, got, err, "COMPLETED"); strings.Contains(*other.last.Load(), "sesame") {
		t.Fatal("the credentials went to another origin")
	}
}

func TestALegacyAgentIsSpokenToInItsVersion(t *testing.T) {
	m := serve(t, "/c", legacyCard, ": hello\r\n\r\ndata:\r\n\r\n"+
		"data:"+result(`{"kind":"task","id":"t","contextId":"c","status":{"state":"submitted"}}`)+"\r\n\r\n"+
		"data: "+result(`{"kind":"artifact-update","taskId":"t","contextId":"c","artifact":{"artifactId":"a","parts":`+
		`[{"kind":"data","data":{"n":9007199254740993}},{"kind":"file","file":{"uri":"u","mimeType":"image/png"}}]}}`)+"\r\n\r\n"+
		"data: "+result(`{"kind":"status-update","taskId":"t","contextId":"c","final":true,"status":{"state":"input-required"}}`)+"\r\n\r\n: hang\n")
	reports := 0
	got, err := call(t.Context(), open(t, m.URL+"/c", egress.Dialer{}), wire.Call{
		Payload: []byte(`{"text":"你好","id":9007199254740993}`), Progress: wire.ProgressFunc(func(jsontext.Value) { reports++ }),
	})
	want(t, got, err, "TASK_STATE_INPUT_REQUIRED", `{"url":"u","mediaType":"image/png"}`, `},"data":{"n":9007199254740993}`)
	want(t, *m.last.Load(), nil, `"message/stream"`, `"role":"user"`, `{"text":"你好","kind":"text"},{"data":{"id":9007199254740993},"kind":"data"}`)
	if reports != 3 {
		t.Errorf("%d reports of progress", reports)
	}
}

func TestFailuresAreClassified(t *testing.T) {
	working := "data: " + result(`{"kind":"task","id":"t","contextId":"c","status":{"state":"working"}}`) + "\n\n"
	for answer, reason := range map[string]wire.Reason{
		`{"jsonrpc":"2.0","id":1,"error":{"code":-32005,"message":"bad open-sesame-1234567890"}}`: wire.AgentError,
		"<html>":             wire.InvalidResponse,
		result(`{}`):         wire.InvalidResponse,
		working:              wire.AllAgentsFailed,
		working + ": hang\n": wire.Timeout,
	} {
		m, c := serve(t, "/c", legacyCard, answer), wire.Call{}
		agent := open(t, m.URL+"/c", egress.Dialer{})
		if err := agent.Check(t.Context()); err != nil {
			t.Fatal(err)
		}
		if reason == wire.Timeout {
			c.Timeout = 300 * time.Millisecond
		}
		_, err := call(t.Context(), agent, c)
		if !errors.Is(err, reason) || strings.Contains(string(wire.Classify(err).Append(nil)), "sesame") {
			t.Errorf("%s gave %v, want %s", answer, err, reason)
		}
	}
}

func TestAnIDServesOnlyItsOwnerAtItsInstance(t *testing.T) {
	m := serve(t, "/c", modernCard, result(doneTask))
	agent, here := open(t, m.URL+"/c", egress.Dialer{}), wire.A2AMeta{Home: "here"}.Encode()
	got, err := call(t.Context(), agent, wire.Call{Meta: here})
	var answer struct {
		Task struct {
			ID      string `json:"id"`
			Context string `json:"contextId"`
		} `json:"task"`
	}
	if err := errors.Join(err, json.Unmarshal([]byte(got), &answer)); err != nil {
		t.Fatal(err)
	}
	about := func(form, id string) []byte { return fmt.Appendf(nil, form, id) }
	id := answer.Task.ID
	_, err = call(t.Context(), agent, wire.Call{Operation: wire.A2AGetTask, Meta: here, Payload: about(`{"id":%q}`, id)})
	want(t, *m.last.Load(), err, `"params":{"id":"t-1"}`)

	m.last.Store(nil)
	for name, c := range map[string]wire.Call{
		"another caller":   {Operation: wire.A2AGetTask, Meta: here, From: "bo", Payload: about(`{"id":%q}`, id)},
		"another instance": {Operation: wire.A2AGetTask, Meta: wire.A2AMeta{Home: "there"}.Encode(), Payload: about(`{"id":%q}`, id)},
		"the agent's id":   {Operation: wire.A2ACancelTask, Meta: here, Payload: about(`{"id":%q}`, "t-1")},
		"a context's id":   {Operation: wire.A2AGetTask, Meta: here, Payload: about(`{"id":%q}`, answer.Task.Context)},
		"another spelling": {Meta: here, Payload: about(`{"message":{"Task_ID":%q,"parts":[{"text":""}]}}`, "t-1")},
		"a reference":      {Meta: here, From: "bo", Payload: about(`{"message":{"referenceTaskIds":[%q],"parts":[{"text":""}]}}`, id)},
		"a context":        {Meta: here, From: "bo", Payload: about(`{"text":"","contextId":%q}`, answer.Task.Context)},
	} {
		if _, err := call(t.Context(), agent, c); !strings.Contains(fmt.Sprint(err), "not found") || m.last.Load() != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	_, err = call(t.Context(), agent, wire.Call{Meta: here, From: "bo", Payload: about(`{"text":"","contextId":%q}`, "c-1")})
	want(t, *m.last.Load(), err, `"contextId":"c-1.`)
}

func TestACardIsFollowedOnlyWithinItsOrigin(t *testing.T) {
	other := serve(t, "/c", modernCard, "")
	mux := http.NewServeMux()
	mux.Handle("/c", other.Config.Handler)
	mux.Handle("/moved.json", http.RedirectHandler("/c", http.StatusMovedPermanently))
	mux.Handle("/away.json", http.RedirectHandler(other.URL+"/c", http.StatusTemporaryRedirect))
	mux.Handle("/loop.json", http.RedirectHandler("/loop.json", http.StatusFound))
	home := httptest.NewServer(mux)
	t.Cleanup(home.Close)
	if _, err := open(t, home.URL+"/moved.json", egress.Dialer{}).Describe(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"/away.json", "/loop.json"} {
		_, err := open(t, home.URL+path, egress.Dialer{}).Describe(t.Context())
		want(t, fmt.Sprint(err), nil, "no agent card")
	}
}
