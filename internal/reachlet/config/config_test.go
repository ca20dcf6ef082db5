package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/reachlet/config"
)

func load(t *testing.T, text string) (*config.Config, error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string]string{"reach.yaml": text, "key.txt": "\uFEFFhunter2\r\n", "shape.jq": ".a\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return config.Load(config.Source{File: filepath.Join(dir, "reach.yaml")})
}

func TestTheManualsExample(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/reachlet.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(manual), "```yaml")
	example, _, _ = strings.Cut(example, "```")
	c, err := load(t, example)
	if err != nil {
		t.Fatal(err)
	}
	s := c.Services[0]
	if c.Node.ID != "stock-01" || time.Duration(c.Hub.ReconnectInterval) != 5*time.Second || !c.AutoRegister || !filepath.IsAbs(c.LocalSecretFile) ||
		s.Service != "stock" || s.Namespace != "shop" || s.Capabilities[0].Name != "check" || s.Transport.BaseURL != "http://127.0.0.1:9000" ||
		time.Duration(s.Heartbeat.Interval) != 15*time.Second || s.Policy.Default != "deny" || s.Policy.Rules[0].Action.Quota != "60/min" {
		t.Errorf("read as %+v with %+v", c, s)
	}
}

func TestTheHubHearsNothingOfTheEndpoint(t *testing.T) {
	c, err := load(t, `registry:
  services:
    - name: 库存
      version: 1.10
      base_url: http://127.0.0.1:9000
      auth: {mode: bearer, secret_file: key.txt}
      acl: []
      capabilities: [{operation: check, http: {path: /private}, adapter: {request: {jq_file: shape.jq}}}]
    - {agent_id: old, name: Old, endpoint: "http://127.0.0.1:9001/run", capabilities: [old.run], input_schema: {sku: {type: string}}, once: true}
`)
	if err != nil {
		t.Fatal(err)
	}
	if s := c.Services[0]; s.Secrets[s.Auth.SecretID] != "hunter2" || s.Capabilities[0].HTTP.Path != "/private" || len(c.Files) != 3 {
		t.Errorf("read as %+v from %q", s, c.Files)
	}
	for i, want := range []string{
		`{"service":"库存","version":"1.10","capabilities":[{"name":"check","adapter":{"request":{"jq":".a"}}}],"acl":[]}`,
		`{"service":"old","version":"1","description":"Old","capabilities":[{"name":"old.run","capability":"old.run",` +
			`"schema":{"type":"object","properties":{"sku":{"type":"string"}}},"once":true}],"timeout":"2s"}`,
	} {
		if got, err := json.Marshal(c.Services[i].Announced()); string(got) != want {
			t.Errorf("announced %s, %v\nwant      %s", got, err, want)
		}
	}
}

func TestACommandMayStandInOrBesideItsTransport(t *testing.T) {
	for _, keys := range []string{"command: [server, 1]", "transport: {type: mcp, command: [server, 1]}", "transport: {type: mcp}, command: [server, 1]"} {
		c, err := load(t, "registry: {services: [{name: files, "+keys+"}]}")
		if err != nil {
			t.Errorf("%s: %v", keys, err)
		} else if got := strings.Join(c.Services[0].Process.Args, " "); got != "server 1" {
			t.Errorf("%s runs %q", keys, got)
		}
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	const entry = "registry:\n  services:\n    - name: stock\n"
	const whole = entry + "      base_url: http://127.0.0.1:9000\n      capabilities: [check]\n"
	for text, want := range map[string]string{
		"listen: 7070":                                                    ":1: listen",
		"listen: 0.0.0.0:7070\nlocal_auth: none":                          ":2: local_auth",
		"creds: a\ntoken_file: b":                                         ":2: creds and token_file",
		"hub:\n  addr: ftp://hub":                                         ":2: hub.addr",
		"policy:\n  rules:\n    - action: {effect: alow}":                 ":3: policy",
		entry + "      base_uri: x":                                       `:4: registry.services[0]: unknown key "base_uri"; did you mean "base_url"?`,
		entry + "      capabilities: [check]":                             ":3: service stock: base_url: say where",
		entry + "      capabilities: [a]\n      base_url: 127.0.0.1:9000": ":5: service stock: base_url: give a URL",
		entry + "      capabilities:\n        - operaton: a":              `:5: registry.services[0].capabilities[0]: unknown key "operaton"; did you mean "operation"?`,
		entry + "      base_url: http://a\n      capabilities:\n        - operation: a\n          schema: {type: 1}": ":7: service stock: capabilities/0/schema",
		entry + "      command: [a]\n      transport: {command: [b]}":                                                ":4: service stock: command: the transport has a command too",
		entry + "      transport: {type: mcp, url: 'http://a', command: [b]}":                                        "remove its address",
		whole + "      auth: bearer":                                           ":6: service stock: auth: the mode bearer needs secret_file or secret_env",
		whole + "      auth: {mode: bearer, secret_id: x}":                     ":6: service stock: auth: a reachlet cannot read the hub's secrets; use secret_file or secret_env, cert_file and ca_file",
		whole + "      auth: {mode: bearer, secret_file: absent}":              ":6: service stock: auth/secret_file",
		whole + "      auth: {mode: bearer, secret_env: REACH_UNSET}":          ":6: service stock: auth/secret_env",
		whole + "      auth: {mode: bearer, secret_fle: x}":                    `did you mean "secret_file"?`,
		whole + "      once: true":                                             `:3: service stock: unknown key "once"`,
		whole + "    - {name: stock, base_url: 'http://b', capabilities: [a]}": ":6: service stock: version 1 is listed twice",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v\nwant %s\nfor\n%s", err, want, text)
		}
	}
}
