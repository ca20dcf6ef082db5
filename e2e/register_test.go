package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// startMirror starts an HTTP agent that answers what it was sent, and serves schema at /schema.
func startMirror(t *testing.T, schema *atomic.Value) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path == "/schema" {
			body = []byte(schema.Load().(string))
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func deregisterAtEnd(t *testing.T, f *testbed.Federation, service string) {
	admin := connect(t, f, f.AdminDir("us"))
	t.Cleanup(func() {
		check(t, admin.Request(context.Background(), wire.MethodDeregister, wire.Deregistration{Service: service}, nil))
	})
}

func TestBadDefinitionLeavesThePreviousServing(t *testing.T) {
	f := shared(t)
	admin := as(t, f.AdminDir("us"))
	good := fmt.Sprintf("service: steady\ntransport: {base_url: %q}\nacl: [steady-user]\ncapabilities:\n  - name: echo\n", startMirror(t, nil))
	succeed(t, admin(good, "registry", "register", "-f", "-"))
	deregisterAtEnd(t, f, "steady")

	var paths, places []string
	for addition, cause := range map[string]string{
		"    idempotant: true\n":                 `did you mean "idempotent"`,
		"    schema: {type: strng}\n":            "schema/type",
		"    adapter: {request: {jq: '{a: '}}\n": "adapter/request/jq",
		"  - name: Echo\n":                       "case is ignored",
	} {
		path := writeFile(t, "bad.yaml", good+addition)
		fail(t, admin("", "registry", "register", "-f", path), path+":6:", cause)
		paths, places = append(paths, path), append(places, path+":6:")
	}
	fail(t, f.CLI(t.Context(), "", append([]string{"registry", "validate", "-f"}, paths...)...), places...)
	wantText(t, succeed(t, f.CLI(t.Context(), good, "registry", "validate", "-f", "-")), "steady 1 is valid")
	fail(t, admin("# a twin\nagent_id: Steady\ncapabilities: [a]\n", "registry", "register", "-f", "-"), "standard input:2:", "agent_id", "only in case")

	hub := leader(t, f, "us").API
	bad := `{"agent_id":"steady","capabilities":["echo"],"input_schema":{"n":{"type":"number","minimum":"one"}}}`
	_, answer := newRawClient(t, f.AdminDir("us")).post(hub, "/rpc", request(wire.MethodDefine, bad))
	wantText(t, string(answer), `"invalid_payload"`, `"pointer":"/input_schema/n/minimum"`)
	wantResponse(t, newRawClient(t, issue(t, f, "us", "steady-user", wire.Grants{})).rpc(hub, invokeEcho("steady", `{"a":1}`)), `{"a":1}`)
}

func TestAgentFormWithSchemaURL(t *testing.T) {
	f := shared(t)
	var schema atomic.Value
	schema.Store("input_schema:\n  sku: {type: string}\n")
	url, hub := startMirror(t, &schema), leader(t, f, "us").API
	agent := issue(t, f, "us", "shelf", wire.Grants{Provide: []string{"shelf.*"}, Endpoints: []string{"127.0.0.1"}})
	form := fmt.Sprintf("agent_id: shelf\nversion: 1.10\nendpoint: %s/run\nschema_url: %[1]s/schema\ncapabilities: [shelf.check]\nacl: [shelf-user]\n", url)
	wantText(t, succeed(t, as(t, agent)(form, "registry", "register", "-f", "-")), "Registered shelf 1.10, instance")
	deregisterAtEnd(t, f, "shelf")

	user := newRawClient(t, issue(t, f, "us", "shelf-user", wire.Grants{}))
	route := func(payload string) string {
		_, answer := user.post(hub, "/route", `{"request_id":"r-9","target_capability":"shelf.check","payload":`+payload+`}`)
		return string(answer)
	}
	wantText(t, route(`{"sku":"a"}`), `"ok":true`, `"from":"shelf-user`, `"payload":{"sku":"a"}`)
	wantText(t, route(`{"sku":7}`), "invalid_payload", "/sku")

	schema.Store(`{"sku":{"type":"integer"}}`)
	wantText(t, succeed(t, as(t, agent)("", "registry", "refresh", "--service", "shelf")), "Refreshed shelf 1.10")
	wantText(t, route(`{"sku":7}`), `"ok":true`)

	withJQ := form + "adapter:\n  response: {jq: .payload}\n"
	fail(t, as(t, agent)(withJQ, "registry", "register", "-f", "-"), "standard input:8:", "--jq")
	wantText(t, succeed(t, as(t, f.AdminDir("us"))("", "auth", "grant", "shelf", "--jq")), "--jq")
	succeed(t, as(t, agent)(withJQ, "registry", "register", "-f", "-"))
	wantText(t, route(`{"sku":7}`), `"response":{"sku":7}`)
}

func TestAgentFormServesOverItsConnection(t *testing.T) {
	f := shared(t)
	hub := leader(t, f, "us").API
	socket := newRawClient(t, issue(t, f, "us", "inline", wire.Grants{Provide: []string{"echo"}})).dial(hub)
	if answer := socket.ask(request(wire.MethodRegister, `{"agent_id":"inline","capabilities":["echo"],"acl":["inline-user"]}`)); answer.Error != nil {
		t.Fatalf("%+v", answer.Error)
	}
	deregisterAtEnd(t, f, "inline")
	socket.serveEcho()
	wantResponse(t, newRawClient(t, issue(t, f, "us", "inline-user", wire.Grants{})).rpc(hub, invokeEcho("inline", `[1]`)), `[1]`)
}

func TestDefinitionLargerThanAMessage(t *testing.T) {
	f := private(t, testbed.Options{Binary: binary, Regions: []string{"us"}})
	large := func(mebibytes int) string {
		return fmt.Sprintf(`{"service":"filed","description":%q,"capabilities":[{"name":"echo"}]}`, strings.Repeat("x", mebibytes<<20))
	}
	admin := as(t, f.AdminDir("us"))
	succeed(t, admin(large(10), "registry", "register", "-f", "-"))
	fail(t, admin(large(17), "registry", "register", "-f", "-"), "limits.definition_bytes")

	description := strings.Repeat("y", 5<<20)
	provide(t, f, f.Hubs()[0], reach.Definition{Service: "vast", Description: description, ACL: []string{"vast-user"}}, echo())
	user := issue(t, f, "us", "vast-user", wire.Grants{})
	for _, hub := range f.Hubs() {
		wantResponse(t, newRawClient(t, user).rpc(hub.API, invokeEcho("vast", `[1]`)), `[1]`)
	}
	var detail wire.ServiceDetail
	check(t, connect(t, f, f.AdminDir("us")).Request(t.Context(), wire.MethodGet, wire.ServiceQuery{Service: "filed"}, &detail))
	if len(detail.Description) != 10<<20 {
		t.Errorf("%d bytes of the description were stored", len(detail.Description))
	}
}
