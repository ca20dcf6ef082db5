package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/transport/wire"
)

// defineAdapted registers a definition as a region's admin, until the test ends.
func defineAdapted(t *testing.T, region, definition string) {
	t.Helper()
	f := shared(t)
	admin := connect(t, f, f.AdminDir(region))
	output := succeed(t, as(t, f.AdminDir(region))(definition, "registry", "register", "-f", "-", "--json"))
	for _, r := range parse[[]wire.Registration](t, []byte(output)) {
		t.Cleanup(func() {
			// It is gone already if the test defined it twice.
			_ = admin.Request(context.Background(), wire.MethodDeregister, wire.Deregistration{Service: r.Service, Instance: r.Instance}, nil)
		})
	}
}

// mirrorTool answers each request with its body, and keeps the last.
func mirrorTool(t *testing.T) (url string, last func() string) {
	var received atomic.Value
	received.Store("")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		received.Store(string(body))
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body)
	}))
	t.Cleanup(server.Close)
	return server.URL, func() string { return received.Swap("").(string) }
}

type shapedAnswer struct {
	Result struct{ Response json.RawMessage }
	Error  struct {
		Message string
		Data    struct{ Reason, Executed, Pointer string }
	}
}

// outcome is the response, or the error's reason, executed and pointer.
func (a shapedAnswer) outcome() string {
	if e := a.Error.Data; e.Reason != "" {
		return strings.TrimSpace(e.Reason + " " + e.Executed + " " + e.Pointer)
	}
	return string(a.Result.Response)
}

func callShaped(c *rawClient, hub, capability, payload string) shapedAnswer {
	c.t.Helper()
	_, body := c.post(hub, "/rpc", request("reach.call.invoke", fmt.Sprintf(`{"capability":%q,"payload":%s}`, capability, payload)))
	return parse[shapedAnswer](c.t, body)
}

func TestSchemasAndAdaptersAcrossRegions(t *testing.T) {
	f := shared(t)
	url, received := mirrorTool(t)
	defineAdapted(t, "eu", fmt.Sprintf(`service: shaped
transport: {type: http, base_url: %q}
acl: [shaper@us]
capabilities:
  - name: checked
    schema: {type: object, required: [items], properties: {items: {items: {maximum: 9007199254740992}}}}
    output_schema: {properties: {note: {type: string}}}
  - name: mapped
    schema: {additionalProperties: {type: integer}}
    output_schema: {required: [back]}
    adapter: {request: {fields: {n: order.id}}, response: {fields: {order.id: back}}}
  - name: computed
    adapter: {request: {jq: '{m: .n, next: (.n + 2), d}'}, response: {jq: '[.m, .next, .d]'}}
`, url))
	dir := issue(t, f, "us", "shaper", wire.Grants{})
	check(t, f.WaitForService(t.Context(), dir, "shaped"))
	client := newRawClient(t, dir)

	for _, c := range []struct{ operation, payload, received, outcome, says string }{
		{"checked", `{"items":[9007199254740992]}`, `{"items":[9007199254740992]}`, `{"items":[9007199254740992]}`, ""},
		{"checked", `{"items":[1,9007199254740993]}`, "", "invalid_payload no /items/1", "at most"},
		{"checked", `{}`, "", "invalid_payload no", `"items"`},
		{"checked", `{"items":[],"note":5}`, `{"items":[],"note":5}`, "invalid_response yes /note", "must be string"},
		{"mapped", `{"n":9007199254740993}`, `{"order":{"id":9007199254740993}}`, `{"back":9007199254740993}`, ""},
		{"mapped", `{"n":1,"order":2}`, "", "invalid_payload no", "order.id"},
		{"computed", `{"n":9007199254740993,"d":0.12345678901234567890123}`, `{"d":0.12345678901234567890123,"m":9007199254740993,"next":9007199254740995}`,
			`[9007199254740993,9007199254740995,0.12345678901234567890123]`, ""},
		{"computed", `{"n":"x"}`, "", "invalid_payload no", "cannot add"},
	} {
		for _, hub := range f.Hubs() {
			answer := callShaped(client, hub.API, "shaped."+c.operation, c.payload)
			if got := received(); got != c.received || answer.outcome() != c.outcome || !strings.Contains(answer.Error.Message, c.says) {
				t.Errorf("%s of %s through %s: the tool got %q, the caller %q %s", c.operation, c.payload, hub.API, got, answer.outcome(), answer.Error.Message)
			}
		}
	}
}

func TestSchemaAndAdapterChangeUnderOneVersion(t *testing.T) {
	f := shared(t)
	url, _ := mirrorTool(t)
	dir := issue(t, f, "us", "reshaper", wire.Grants{})
	client := newRawClient(t, dir)
	for _, c := range []struct{ operation, outcome string }{
		{`schema: {properties: {a: {type: integer}}}, adapter: {request: {fields: {a: b}}}`, `{"b":1}`},
		{`schema: {properties: {a: {type: string}}}, adapter: {request: {fields: {a: b}}}`, "invalid_payload no /a"},
		{`schema: {properties: {a: {type: integer}}}, adapter: {request: {jq: "[.a]"}}`, `[1]`},
	} {
		definition := fmt.Sprintf("{service: reshaped, version: 1.0.0, acl: [reshaper], transport: {type: http, base_url: %q}, capabilities: [{name: run, %s}]}", url, c.operation)
		defineAdapted(t, "us", "# YAML\n"+definition)
		check(t, f.WaitForService(t.Context(), dir, "reshaped"))
		for _, hub := range f.Hubs() {
			if got := callShaped(client, hub.API, "reshaped.run", `{"a":1}`).outcome(); got != c.outcome {
				t.Errorf("with %s, %s gave %s", c.operation, hub.API, got)
			}
		}
	}
}

// postRoute is all that a plain HTTP agent needs to make a call.
func postRoute(c *rawClient, hub, chain, body string) (response json.RawMessage, requestID string, err error) {
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodPost, "https://"+hub+"/route", strings.NewReader(body))
	if err != nil {
		return nil, "", err
	}
	if request.Header = c.header(); chain != "" {
		request.Header.Set("Reach-Context", chain)
	}
	reply, err := c.http.Do(request)
	if err != nil {
		return nil, "", err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	var answer struct {
		OK        bool
		RequestID string `json:"request_id"`
		Response  json.RawMessage
	}
	if err != nil || json.Unmarshal(text, &answer) != nil || !answer.OK {
		return nil, "", errors.Join(err, fmt.Errorf("%s gave %s", body, text))
	}
	return answer.Response, answer.RequestID, nil
}

// plainAgent serves the agent form's envelope.
func plainAgent[Payload any](t *testing.T, handle func(r *http.Request, requestID string, payload Payload) (string, error)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var envelope struct {
			RequestID string `json:"request_id"`
			Payload   Payload
		}
		answer, err := "", json.NewDecoder(r.Body).Decode(&envelope)
		if err == nil {
			answer, err = handle(r, envelope.RequestID, envelope.Payload)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestTwoDialectsCompleteNestedCalls(t *testing.T) {
	const calls, callers = 10_000, 32
	f := shared(t)
	hubs := f.Hubs("us")
	userDir, deskDir := issue(t, f, "us", "dialect-user", wire.Grants{}), issue(t, f, "us", "dialect-desk", wire.Grants{})
	user, desk := newRawClient(t, userDir), newRawClient(t, deskDir)
	for _, client := range []*rawClient{user, desk} {
		client.http.Transport.(*http.Transport).MaxIdleConnsPerHost = callers
	}

	var chains sync.Map // from each request_id that the ledger saw to its user
	ledgerURL := plainAgent(t, func(_ *http.Request, requestID string, p struct {
		UserID int `json:"userId"`
		Period string
	}) (string, error) {
		if _, seen := chains.LoadOrStore(requestID, p.UserID); seen || p.Period != "2026-01-01~2026-03-31" {
			return "", fmt.Errorf("%s came with %+v, seen before: %t", requestID, p, seen)
		}
		return fmt.Sprintf(`{"sum":{"amountCents":%d}}`, 100*p.UserID), nil
	})
	deskURL := plainAgent(t, func(r *http.Request, _ string, p struct{ Ticket int }) (string, error) {
		response, _, err := postRoute(desk, hubs[p.Ticket/3%3].API, r.Header.Get("Reach-Context"), fmt.Sprintf(
			`{"target_capability":"dialect.spend","payload":{"customer_id":"c_%d","from":"2026-01-01","to":"2026-03-31"}}`, p.Ticket))
		return string(response), err
	})
	defineAdapted(t, "us", fmt.Sprintf(`agent_id: dialect-desk
endpoint: %s
protocol: agent-reach/json-v1
capabilities: [dialect.answer]
input_schema: {ticket: integer}
acl: [dialect-user]
timeout: 30s
---
agent_id: dialect-ledger
endpoint: %s
capabilities: [dialect.spend]
input_schema: {customer_id: {type: string, pattern: "^c_[0-9]+$"}, from: string, to: string}
output_schema: {type: object, required: [total_cents]}
acl: [dialect-desk]
timeout: 30s
adapter:
  request:
    jq: '{userId: (.customer_id | ltrimstr("c_") | tonumber), period: "\(.from)~\(.to)"}'
  response:
    fields: {sum.amountCents: total_cents}
`, deskURL, ledgerURL))
	check(t, f.WaitForService(t.Context(), userDir, "dialect-desk"))
	check(t, f.WaitForService(t.Context(), deskDir, "dialect-ledger"))

	group, ctx := errgroup.WithContext(t.Context())
	group.SetLimit(callers)
	for i := 0; i < calls && ctx.Err() == nil; i++ {
		group.Go(func() error {
			response, requestID, err := postRoute(user, hubs[i%3].API, "", fmt.Sprintf(`{"target_capability":"dialect.answer","payload":{"ticket":%d}}`, i))
			if err != nil {
				return err
			}
			if customer, _ := chains.Load(requestID); customer != i || string(response) != fmt.Sprintf(`{"total_cents":%d}`, 100*i) {
				return fmt.Errorf("call %d gave %s, and under its id %q the ledger saw %v", i, response, requestID, customer)
			}
			return nil
		})
	}
	check(t, group.Wait())
}

func TestAdaptCommand(t *testing.T) {
	adapt := func(stdin string, args ...string) testbed.Output {
		cmd := testbed.Command(binary, append([]string{"registry", "adapt"}, args...)...)
		cmd.Stdin = strings.NewReader(stdin)
		return testbed.Run(t.Context(), cmd)
	}
	file := writeFile(t, "orders.yaml", fmt.Sprintf(`service: orders
capabilities:
  - name: lookup
    schema: {properties: {id: {type: string}}}
    output_schema: {required: [total]}
    adapter:
      request: {jq_file: %q}
      response: {fields: {sum: total}}
  - name: plain
`, writeFile(t, "lookup.jq", "\uFEFF{id: (.id | ltrimstr(\"c_\")\r\n | tonumber)}\r\n")))

	for want, output := range map[string]testbed.Output{
		`{"id":42}`:                    adapt("", "-f", file, "--op", "lookup", `{"id":"c_42"}`),
		`{"total":1.10}`:               adapt(`{"sum":1.10}`, "-f", file, "--op", "orders.lookup", "--response"),
		`[1]`:                          adapt("[1]", "-f", file, "--op", "plain", "-"),
		`{"b":{"c":9007199254740993}}`: adapt("", "--fields", "a=b.c, x=y", "@"+writeFile(t, "sample.json", `{"a":9007199254740993}`)),
		`{"b":1}`:                      adapt("", "--fields", `{"a":"b"}`, `{"a":1}`),
		`2`:                            adapt("", "--jq", ".a + 1", "--json", `{"a":1}`),
	} {
		if got := succeed(t, output); got != want+"\n" {
			t.Errorf("got %q, want %s", got, want)
		}
	}
	fail(t, adapt(`{"id":42}`, "-f", file, "--op", "lookup"), "at /id: must be string")
	fail(t, adapt(`{"cost":1}`, "-f", file, "--op", "lookup", "--response"), `"total"`, `{"cost":1}`)
	fail(t, adapt("{}", "-f", file), "--op", "orders.lookup, orders.plain")
	fail(t, adapt("{}", "-f", file, "--op", "find"), `no operation "find"`)
	fail(t, adapt("{}", "--jq", "{a: }"), "line 1, column 5")
	fail(t, adapt(`{"b":1}`, "--fields", "a=b"), "already there")
	fail(t, adapt("{}"), "one of -f, --jq and --fields")
}
