package e2e

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

func TestExportedOpenAPIDescribesRequestsThatWork(t *testing.T) {
	f := shared(t)
	dir := issue(t, f, "us", "exporter", wire.Grants{})
	run := as(t, dir)
	provide(t, f, f.Hub("eu-1"), reach.Definition{Service: "exported", Version: "2.0", ACL: []string{"exporter@us"}}, echo())
	provide(t, f, f.Hub("us-1"), reach.Definition{Service: "unexported", ACL: []string{"nobody"}}, echo())
	check(t, f.WaitForService(t.Context(), dir, "exported"))

	path := filepath.Join(t.TempDir(), "api.json")
	wantText(t, succeed(t, run("", "registry", "export", "--service", "exported", "--format", "openapi", "-o", path)), path)
	document, err := openapi3.NewLoader().LoadFromFile(path)
	check(t, err)
	check(t, document.Validate(t.Context()))
	route := document.Paths.InMatchingOrder()[0]
	operation := document.Paths.Value(route).Post
	envelope := operation.RequestBody.Value.Content["application/json"].Schema.Value.Properties
	address, err := url.Parse(document.Servers[0].URL + route)
	check(t, err)
	status, answer := newRawClient(t, dir).post(address.Host, route, `{"target_capability":"`+envelope["target_capability"].Value.Enum[0].(string)+
		`","version":"`+envelope["version"].Value.Enum[0].(string)+`","payload":{"kg":2}}`)
	if status != http.StatusOK {
		t.Fatalf("%d: %s", status, answer)
	}
	check(t, operation.Responses.Status(status).Value.Content["application/json"].Schema.Value.VisitJSON(parse[any](t, answer)))

	tools := succeed(t, run("", "registry", "export", "--format", "anthropic"))
	if wantText(t, tools, `"exported__echo"`, "input_schema"); strings.Contains(tools, "unexported") {
		t.Errorf("a service that may not be called is in %s", tools)
	}
	fail(t, run("", "registry", "export", "--service", "unexported"), `no service "unexported"`)
	fail(t, run("", "registry", "export", "--service", "exported", "--version", "9"), `no service "exported 9"`)
	fail(t, run("", "registry", "export", "--format", "xml"), "choose openapi")
}

func TestExportedDefinitionsRegisterAgain(t *testing.T) {
	admin := as(t, shared(t).AdminDir("us"))
	source := writeFile(t, "tariff.yaml", `service: tariff
version: "1.10"
description: " two\nlines: 运费 #1"
acl: []
functions:
  - name: price
    input_schema: {type: object, properties: {z: {maximum: 9007199254740993}, "on": {enum: ["1e999", "null", "a: b", "<<", 1.50]}}}
`)
	offline := succeed(t, admin("", "registry", "export", "-f", source, "--format", "yaml"))
	wantText(t, offline, "maximum: 9007199254740993", `"1e999"`, "1.50", "acl: []")
	succeed(t, admin(offline, "registry", "register", "-f", "-"))
	eventually(t, "the same definition from the hub", func() bool {
		return admin("", "registry", "export", "--service", "tariff", "--format", "yaml").Stdout == offline
	})
	if a, b := admin("", "registry", "export", "-f", source, "--format", "openai"), admin(offline, "registry", "export", "-f", "-", "--format", "openai"); succeed(t, a) != succeed(t, b) {
		t.Errorf("the YAML changed\n%s\ninto\n%s", a.Stdout, b.Stdout)
	}

	written, err := os.ReadFile(source)
	check(t, err)
	drifted := writeFile(t, "drifted.yaml", string(written)+"capabilities: [{name: price, schema: {properties: {z: {}}}}]\n")
	fail(t, admin("", "registry", "export", "-f", drifted), "drifted.yaml:7", `"on" of properties is absent in capabilities`)
}
