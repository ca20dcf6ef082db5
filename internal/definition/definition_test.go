package definition_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/agent-reach/reach/internal/definition"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

const agentForm = `agent_id: inventory
name: 库存
version: 1.10
endpoint: nats://queue.internal/stock
capabilities:
  - stock.check
  - stock.hold
input_schema:
  sku: {type: string}
  count: {type: integer}
output_schema:
  type: object
  properties:
    left: {type: integer}
once: true
`

func readOne(t *testing.T, text, dir string) *definition.Entry {
	t.Helper()
	entries, err := definition.Read("f.yaml", []byte(text), dir)
	if err != nil || len(entries) != 1 {
		t.Fatalf("%d entries, %v", len(entries), err)
	}
	return entries[0]
}

func TestAgentFormIsSpelledOut(t *testing.T) {
	d := readOne(t, agentForm, "").Definition
	if d.Service != "inventory" || d.Version != "1.10" || d.Description != "库存" || d.Timeout != wire.AgentTimeout || d.Protocol != wire.AgentProtocol ||
		*d.Transport != (wire.Transport{Type: "nats", BaseURL: "nats://queue.internal/stock"}) {
		t.Errorf("the definition is %+v", d)
	}
	if c := d.Capabilities[1]; c.Name != "stock.hold" || c.SharedID != c.Name || !c.Once || !strings.Contains(string(c.Schema), `"properties"`) {
		t.Errorf("the operation is %+v", c)
	}
	if d := readOne(t, "{agent_id: a, capabilities: [b]}", "").Definition; d.Endpoint != (wire.Endpoint{}) {
		t.Errorf("with no endpoint, it has %+v", d.Endpoint)
	}
}

// A key that the full form gains must be given a place in the agent form, or be listed here.
func TestAgentFormHasEveryKeyThatFits(t *testing.T) {
	unfit := map[string]bool{
		"Service": true, "Transport": true, "OpenAPI": true, "Functions": true,
		"Command": true, "A2ACard": true, "Discovery": true, // for MCP servers and A2A agents only
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[wire.Definition]()) {
		if _, has := reflect.TypeFor[wire.AgentForm]().FieldByName(field.Name); !has && !unfit[field.Name] {
			t.Errorf("the agent form lacks %s", field.Name)
		}
	}
}

func TestRefusalsPointAtWhatWasWritten(t *testing.T) {
	entry := readOne(t, agentForm, "")
	for pointer, want := range map[string]string{
		"/service":             "f.yaml:1: invalid_payload: agent_id: bad",
		"/transport/base_url":  "f.yaml:4: invalid_payload: endpoint: bad",
		"/capabilities/1/name": "f.yaml:7: invalid_payload: capabilities/1: bad",
		"/capabilities/1/once": "f.yaml:15: invalid_payload: once: bad",
		"/capabilities/0/schema/properties/count/type":       "f.yaml:10: invalid_payload: input_schema/count/type: bad",
		"/capabilities/0/output_schema/properties/left/type": "f.yaml:14: invalid_payload: output_schema/properties/left/type: bad",
	} {
		if got := entry.Locate(registry.Invalid(pointer, "bad")).Error(); got != want {
			t.Errorf("%s gave %q", pointer, got)
		}
	}
}

func TestJQFileIsInlined(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "in.jq"), []byte("\uFEFF{id:\r\n .sku}\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	const text = "service: s\ncapabilities:\n- name: a\n  adapter:\n    request:\n      jq_file: in.jq\n"
	entry := readOne(t, text, dir)
	if got := entry.Capabilities[0].Adapter.Request; got.JQ != "{id:\n .sku}" || got.JQFile != "" {
		t.Errorf("the transform is %+v", got)
	}
	if err := entry.Locate(registry.Invalid("/capabilities/0/adapter/request/jq", "bad")); !strings.HasPrefix(err.Error(), "f.yaml:6: in "+dir) {
		t.Error(err)
	}
	if _, err := definition.Read("f.yaml", []byte(text), t.TempDir()); err == nil || !strings.HasPrefix(err.Error(), "f.yaml:6: jq_file") {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestEveryDocumentIsReported(t *testing.T) {
	text := "agent_id: a\nendpiont: x\n---\n{service: b, capabilities: [{name: c}]}\n---\nagent_id: d\nprotocol: soap\n"
	entries, err := definition.Read("f.yaml", []byte(text), "")
	if len(entries) != 1 || err == nil || !strings.Contains(err.Error(), `f.yaml:2: unknown key "endpiont"`) || !strings.Contains(err.Error(), "f.yaml:7:") {
		t.Errorf("%d entries, %v", len(entries), err)
	}
}

func TestParseRefusesWithAPointer(t *testing.T) {
	for params, pointer := range map[string]string{
		`{"agent_id":"a","capabilities":["b"],"service":"a"}`:    "/service",
		`{"agent_id":"a","capabilities":[]}`:                     "/capabilities",
		`{"service":"a","capabilities":[{"name":"b","Once":1}]}`: "/capabilities/0/Once",
		`[]`: "",
		``:   "",
	} {
		_, err := definition.Parse([]byte(params))
		if err == nil || wire.Classify(err).Reason != wire.InvalidPayload || wire.Classify(err).Pointer != pointer {
			t.Errorf("%s gave %+v", params, err)
		}
	}
}
