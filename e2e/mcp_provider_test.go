package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/mcpclient/mcptest"
	"github.com/agent-reach/reach/transport/wire"
)

func serveUpstreamMCP(t *testing.T, s *mcptest.Server) *httptest.Server {
	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.Server }, nil))
	t.Cleanup(func() { killUpstreamMCP(server) })
	return server
}

func killUpstreamMCP(server *httptest.Server) { _ = server.Config.Close() }

// callUpstreamMCP waits until an operation answers.
func callUpstreamMCP(t *testing.T, client *reach.Client, service, operation, payload string) string {
	t.Helper()
	var reply wire.Reply
	eventually(t, service+" to answer "+operation, func() bool {
		var err error
		reply, err = client.Handle(t.Context(), &wire.Call{Service: service, Operation: operation, Payload: []byte(payload)})
		return err == nil
	})
	return string(reply.Response)
}

func TestMCPServerIsDiscoveredAndFollowedByHubs(t *testing.T) {
	f := shared(t)
	region := f.Hubs()[0].Region
	cli := func(stdin string, args ...string) testbed.Output {
		return f.CLI(t.Context(), stdin, append(args, "--creds", f.AdminDir(region))...)
	}
	fixture := mcptest.New()
	fixture.Add("fAIL", nil)
	doomed := serveUpstreamMCP(t, mcptest.New())
	const form = "{service: %s, policy: {default: allow}, transport: {type: mcp, url: %q}, capabilities: [{name: work, timeout: 7s}, {name: grown, idempotent: true}]}\n"
	written := fmt.Sprintf(form, "mcp-followed", serveUpstreamMCP(t, fixture).URL)
	wantText(t, succeed(t, cli(written, "registry", "register", "-f", "-")), "case is ignored", `"grown" is listed, but`)
	succeed(t, cli(fmt.Sprintf(form, "mcp-doomed", doomed.URL), "registry", "register", "-f", "-"))
	killUpstreamMCP(doomed)
	fail(t, cli("", "registry", "refresh", "mcp-doomed"), "did not say what it offers")
	fail(t, cli("{service: mcp-local, command: [server]}", "registry", "register", "-f", "-"), "never runs a command")

	client := connect(t, f, issue(t, f, region, "mcp-follower", wire.Grants{}))
	wantText(t, callUpstreamMCP(t, client, "mcp-followed", "echo", `{"n":9007199254740993}`), "9007199254740993")
	if _, err := client.Handle(t.Context(), &wire.Call{Service: "mcp-followed", Operation: "echo", Payload: []byte(`{"n":"x"}`)}); !errors.Is(err, wire.InvalidPayload) {
		t.Errorf("a payload against the tool's schema gave %v", err)
	}
	callUpstreamMCP(t, client, "mcp-followed", "grow", "{}")
	wantText(t, callUpstreamMCP(t, client, "mcp-followed", "grown", "{}"), "new")
	detail, err := client.Get(t.Context(), wire.ServiceQuery{Service: "mcp-followed"})
	check(t, err)
	if !slices.ContainsFunc(detail.Capabilities, func(c wire.Capability) bool { return c.Name == "grown" && c.Idempotent }) {
		t.Errorf("the settings were lost: %+v", detail.Capabilities)
	}
	wantText(t, succeed(t, cli("", "registry", "refresh", "mcp-followed")), "unchanged")

	file := filepath.Join(t.TempDir(), "followed.yaml")
	check(t, os.WriteFile(file, []byte(written), 0o600))
	if plan := succeed(t, cli("", "apply", "-f", file, "--dry-run", "--json")); strings.Contains(plan, `"change"`) {
		t.Errorf("apply sees a change in what was discovered: %s", plan)
	}
	for _, service := range []string{"mcp-followed", "mcp-doomed"} {
		check(t, connect(t, f, f.AdminDir(region)).Request(t.Context(), wire.MethodDeregister, wire.Deregistration{Service: service}, nil))
	}
}

func TestMCPServerThatHangsHoldsUpNoOther(t *testing.T) {
	f := shared(t)
	region := f.Hubs()[0].Region
	admin, client := connect(t, f, f.AdminDir(region)), connect(t, f, issue(t, f, region, "mcp-patient", wire.Grants{}))
	var hanging atomic.Bool
	held, release := make(chan struct{}, 64), make(chan struct{})
	defer close(release)
	fixture := mcptest.New()
	fixture.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, r mcp.Request) (mcp.Result, error) {
			if hanging.Load() {
				held <- struct{}{}
				<-release
			}
			return next(ctx, method, r)
		}
	})
	for service, s := range map[string]*mcptest.Server{"mcp-stuck": fixture, "mcp-well": mcptest.New()} {
		written := fmt.Appendf(nil, `{"service":%q,"policy":{"default":"allow"},"transport":{"type":"mcp","url":%q}}`, service, serveUpstreamMCP(t, s).URL)
		check(t, admin.Request(t.Context(), wire.MethodRegister, reach.JSON(written), nil))
	}
	hanging.Store(true)
	refreshed := make(chan error, 1)
	go func() {
		refreshed <- admin.Request(t.Context(), wire.MethodRefresh, wire.RefreshRequest{Service: "mcp-stuck"}, nil)
	}()
	<-held
	callUpstreamMCP(t, client, "mcp-well", "echo", "{}")
	_, err := client.List(t.Context(), reach.ListQuery{})
	check(t, err)
	for _, service := range []string{"mcp-stuck", "mcp-well"} {
		check(t, admin.Request(t.Context(), wire.MethodDeregister, wire.Deregistration{Service: service}, nil))
	}
	if <-refreshed == nil {
		t.Error("a server that hangs was refreshed")
	}
}

func TestMCPServerIsNotAskedWithoutAGrant(t *testing.T) {
	f := shared(t)
	url := besideReachlet(t, func(http.ResponseWriter, *http.Request) { t.Error("the server was asked") })
	agent := connect(t, f, issue(t, f, f.Hubs()[0].Region, "mcp-ungranted", wire.Grants{}))
	definition := wire.Definition{Service: "mcp-ungranted", Endpoint: wire.Endpoint{Transport: &wire.Transport{Type: wire.TransportMCP, URL: url}}}
	if err := agent.Request(t.Context(), wire.MethodRegister, definition, nil); !errors.Is(err, wire.PermissionDenied) {
		t.Errorf("got %v", err)
	}
}

func TestMCPServersAreImportedAndRunByAReachlet(t *testing.T) {
	f, dir := shared(t), t.TempDir()
	hubs := f.Hubs()
	fixture, settings, config := filepath.Join(dir, "fixture"), filepath.Join(dir, "mcp.json"), filepath.Join(dir, "reach.yaml")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", fixture, "../transport/mcpclient/mcptest/stdio").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	check(t, os.WriteFile(config, []byte("policy: {default: allow}\n"), 0o600))
	check(t, os.WriteFile(settings, fmt.Appendf(nil, `{"mcpServers": {
		"mcp-piped": {"command": %q, "env": {"GREETING": "${env:WORD}"}}, // on stdio
		"mcp-beside": {"url": %q, "headers": {"X-Team": "blue"}},
	}}`, fixture, serveUpstreamMCP(t, mcptest.New()).URL), 0o600))
	program, err := reachletProgram()
	check(t, err)
	wantText(t, succeed(t, testbed.Run(t.Context(), testbed.Command(program, "import", settings, "--config", config))), "mcp-beside, mcp-piped")
	imported, err := os.ReadFile(config)
	check(t, err)

	credentials := issue(t, f, hubs[0].Region, "mcp-host", wire.Grants{Provide: []string{"mcp-piped", "mcp-beside"}})
	r := launchReachlet(t, string(imported), "REACH_CREDS="+credentials, "WORD=hello")
	client := connect(t, f, issue(t, f, hubs[len(hubs)-1].Region, "mcp-guest", wire.Grants{}))
	if env := callUpstreamMCP(t, client, "mcp-piped", "env", "{}"); !strings.Contains(env, "GREETING=hello") || strings.Contains(env, "REACH_") {
		t.Errorf("the command's environment is %s", env)
	}
	reachletLogs(t, r, "the fixture is up")
	for _, service := range []string{"mcp-piped", "mcp-beside"} {
		wantText(t, callUpstreamMCP(t, client, service, "resources/read", `{"uri":"test://note"}`), "a note")
		callUpstreamMCP(t, client, service, "grow", "{}")
		wantText(t, callUpstreamMCP(t, client, service, "grown", "{}"), "new")
	}
	_, err = client.Handle(t.Context(), &wire.Call{Service: "mcp-piped", Operation: "crash", Payload: []byte("{}")})
	if e := wire.Classify(err); e.Executed != wire.Unknown {
		t.Errorf("a crash gave %+v", e)
	}
	wantText(t, callUpstreamMCP(t, client, "mcp-piped", "echo", `{"n":9007199254740993}`), "9007199254740993")
	check(t, r.Stop(t.Context()))
}
