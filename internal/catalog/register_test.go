package catalog_test

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/internal/definition"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

// rig is a catalog whose log applies each command at once.
type rig struct {
	*catalog.Catalog
	t      *testing.T
	store  *registry.Store
	writes uint64
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, store: registry.NewStore()}
	r.Catalog = &catalog.Catalog{Region: "us", View: r.store.View, Log: r, Limits: wire.Limits{DefinitionBytes: 1 << 20}}
	r.must(r.Apply(t.Context(), registry.Command{Announce: &registry.Announce{Epoch: 1}}))
	return r
}

func (r *rig) Propose(_ context.Context, _ string, command []byte) ([]byte, error) {
	r.writes++
	return r.store.Apply(r.writes, command)
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) refused(err error, reason wire.Reason, pointer string) {
	r.t.Helper()
	if !errors.Is(err, reason) || wire.Classify(err).Pointer != pointer {
		r.t.Errorf("wanted %s at %q, got %v", reason, pointer, err)
	}
}

func as(name string) *wire.Caller { return &wire.Caller{Name: name, Region: "us"} }

func (r *rig) enrol(name string, grants wire.Grants) {
	r.must(r.Apply(r.t.Context(), registry.Command{Enrol: &registry.Enrol{Name: name, Grants: grants}}))
}

func (r *rig) register(caller, text string) error {
	r.t.Helper()
	entries, err := definition.Read("test.yaml", []byte(text), "")
	r.must(err)
	_, err = r.Register(r.t.Context(), as(caller), &entries[0].Definition, false)
	return err
}

func (r *rig) operation(service string, index int) wire.Capability {
	return r.View().Service(service).Versions[0].Definition.Capabilities[index]
}

// serve returns a server of the text that the test last stored. With none, it is down.
func serve(t *testing.T, text *atomic.Value) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if text.Load() == "" {
			w.WriteHeader(http.StatusBadGateway)
		}
		_, _ = io.WriteString(w, text.Load().(string))
	}))
	t.Cleanup(server.Close)
	return server
}

func TestBadDefinitionsAreRefused(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"sh", "shop-2", "Shöp", "shop"} {
		r.must(r.register("admin", "{capabilities: [{name: a}], service: "+name+"}"))
	}
	stored := r.View().Service("shop")
	for pointer, members := range map[string]string{
		"/capabilities/0/schema/type": "capabilities: [{name: a, schema: {type: strng}}]",
		"/capabilities/1/name":        "capabilities: [{name: a}, {name: A}]",
		"/capabilities/0/timeout":     "capabilities: [{name: a, timeout: 5ns}]",
		"/adapter/request/jq":         "capabilities: [{name: a}], adapter: {request: {jq: '{a:'}}",
		"/adapter/response/fields":    "capabilities: [{name: a}], adapter: {response: {fields: {a: c, b: c}}}",
		"/breaker/failures":           "capabilities: [{name: a}], breaker: {failures: -1}",
		"/schema_url":                 "capabilities: [{name: a}], schema_url: schema.json",
	} {
		r.refused(r.register("admin", "{service: shop, "+members+"}"), wire.InvalidPayload, pointer)
	}
	for _, name := range []string{"SHOP", "shÖp", "Shop-2"} {
		r.refused(r.register("admin", "{capabilities: [{name: a}], service: "+name+"}"), wire.InvalidPayload, "/service")
	}
	wide := fmt.Sprintf("{agent_id: shop, capabilities: [a, b, c], input_schema: {type: object, title: %s}}", strings.Repeat("x", 400<<10))
	r.refused(r.register("admin", wide), wire.TooLarge, "")
	if r.View().Service("shop") != stored {
		t.Error("a refused definition was stored")
	}
}

func TestJQNeedsAGrant(t *testing.T) {
	const text = "{service: a, capabilities: [{name: b, adapter: {response: {jq: .c}}}]}"
	r := newRig(t)
	r.enrol("a", wire.Grants{})
	r.refused(r.register("a", text), wire.PermissionDenied, "/capabilities/0/adapter/response/jq")
	r.enrol("a", wire.Grants{JQ: true})
	r.must(r.register("a", text))
	before := r.writes
	if r.must(r.register("a", text)); r.writes != before {
		t.Error("an unchanged definition was written")
	}
	withdrawal := wire.GrantRequest{Name: "a", Grants: wire.Grants{JQ: true}, Remove: true}
	r.must(r.Apply(t.Context(), registry.Command{Grant: &registry.Grant{GrantRequest: withdrawal}}))
	r.refused(r.register("a", text), wire.PermissionDenied, "/capabilities/0/adapter/response/jq")
}

func TestSchemaDocuments(t *testing.T) {
	var text atomic.Value
	r, server := newRig(t), serve(t, &text)
	form := "{agent_id: s, capabilities: [stock.check, items], schema_url: '" + server.URL + "'}"
	for document, wanted := range map[string][2]bool{
		`{"input_schema":{"sku":{"type":"string"}},"output_schema":{}}`: {true, true},
		"\uFEFFtype: array\r\nitems: {required: [sku]}\r\n":             {true, true},
		`{"sku":{"type":"string"}}`:                                     {true, true},
		`{"Stock.Check":{"input_schema":{"required":["sku"]}}}`:         {true, false},
		`{"openapi":"3.1.0","info":{"title":"s","version":"1"},"paths":{"/i":{"post":{"operationId":"items","responses":{"204":{"description":"ok"}},
		  "requestBody":{"content":{"application/json":{"schema":{"type":"object","properties":{"sku":{}}}}}}}}}}`: {false, true},
	} {
		text.Store(document)
		r.must(r.register("admin", form))
		for i, want := range wanted {
			if got := r.operation("s", i).Schema; strings.Contains(string(got), "sku") != want {
				t.Errorf("%s gave operation %d the schema %s", document, i, got)
			}
		}
	}
	for document, reason := range map[string]wire.Reason{
		"<html>Sign in</html>": wire.InvalidPayload, `{"type":"strng"}`: wire.InvalidPayload, "": wire.NoAvailableAgent, strings.Repeat(" ", 2<<20): wire.TooLarge,
	} {
		text.Store(document)
		r.refused(r.register("admin", form), reason, "/schema_url")
	}
}

func TestSchemaURLIsHeldToTheAgentsGrants(t *testing.T) {
	var strayed atomic.Int64
	var redirects atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayed.Add(1) }))
	defer other.Close()
	granted := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if redirects.Load() {
			http.Redirect(w, request, other.URL, http.StatusFound)
		}
		_, _ = io.WriteString(w, `{"type":"object"}`)
	}))
	defer granted.Close()
	r := newRig(t)
	r.enrol("a", wire.Grants{Endpoints: []string{granted.Listener.Addr().String()}})
	form := func(url string) string { return "{agent_id: a, capabilities: [a], schema_url: '" + url + "'}" }

	r.refused(r.register("a", form(other.URL)), wire.PermissionDenied, "/schema_url")
	r.must(r.register("a", form(granted.URL)))
	redirects.Store(true)
	r.refused(r.register("a", form(granted.URL)), wire.PermissionDenied, "/schema_url")
	_, err := r.Refresh(t.Context(), as("admin"), wire.RefreshRequest{Service: "a"})
	r.refused(err, wire.PermissionDenied, "/schema_url")
	if strayed.Load() != 0 {
		t.Error("a host that is not granted was asked")
	}
}

func TestSchemaURLTrustsTheEndpointsCA(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"type":"object"}`) }))
	defer server.Close()
	r := newRig(t)
	r.Secrets = func(string) egress.Secrets {
		return func(string, egress.Use) (string, error) {
			return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})), nil
		}
	}
	form := fmt.Sprintf("agent_id: a\ncapabilities: [b]\nendpoint: %s/run\nschema_url: %[1]s/schema\n", server.URL)
	r.refused(r.register("admin", form), wire.NoAvailableAgent, "/schema_url")
	r.must(r.register("admin", form+"ca_id: roots"))
	_, err := r.Refresh(t.Context(), as("admin"), wire.RefreshRequest{Service: "a"})
	r.must(err)
}

func TestAgentKeepsItsSchemasWhileTheirServerIsDown(t *testing.T) {
	var text atomic.Value
	r, server := newRig(t), serve(t, &text)
	r.enrol("a", wire.Grants{Provide: []string{"*"}, Endpoints: []string{"127.0.0.1"}})
	form := "{agent_id: a, capabilities: [b], schema_url: '" + server.URL + "'}"
	text.Store(`{"type":"object"}`)
	r.must(r.register("a", form))
	text.Store("")
	before := r.writes
	if r.must(r.register("a", form)); r.writes != before || r.operation("a", 0).Schema == nil {
		t.Error("the stored schemas were not kept")
	}
	r.refused(r.register("a", strings.Replace(form, "[b]", "[b, c]", 1)), wire.NoAvailableAgent, "/schema_url")

	text.Store(`{"type":"array"}`)
	refreshed, err := r.Refresh(t.Context(), as("admin"), wire.RefreshRequest{Service: "a"})
	if r.must(err); !refreshed.Versions[0].Changed || r.View().Service("a").Versions[0].Operator {
		t.Errorf("the refresh gave %+v, or took the definition from its agent", refreshed)
	}
}

func TestUploadsAreBounded(t *testing.T) {
	r, first, second := newRig(t), make(chan struct{}), make(chan struct{})
	whole := func(name string) wire.UploadPart { return wire.UploadPart{Upload: name, Data: make([]byte, 1<<20)} }
	r.must(r.Upload(as("a"), first, whole("u")))
	_, _, err := r.TakeUpload(second, "u")
	r.refused(err, wire.Conflict, "")
	r.refused(r.Upload(as("a"), first, wire.UploadPart{Upload: "u", Offset: 1 << 20, Data: []byte("x")}), wire.TooLarge, "")
	r.must(r.Upload(as("a"), first, whole("u")))
	r.refused(r.Upload(as("a"), first, wire.UploadPart{Upload: "u", Offset: 7}), wire.Conflict, "")

	err = nil
	for i := 0; err == nil && i < 10; i++ {
		err = r.Upload(as("a"), first, whole(fmt.Sprint(i)))
	}
	r.refused(err, wire.Overloaded, "")
	r.must(r.Upload(as("b"), second, whole("other")))
	close(first)
	r.must(r.Upload(as("a"), second, whole("again")))
}
