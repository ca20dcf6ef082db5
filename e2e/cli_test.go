package e2e

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// as returns a way to run commands with one identity.
func as(t *testing.T, credsDir string) func(stdin string, args ...string) testbed.Output {
	return func(stdin string, args ...string) testbed.Output {
		return shared(t).CLI(t.Context(), stdin, append(args, "--creds", credsDir)...)
	}
}

func writeFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// TestCommandScripts runs testdata/script. Each script has a federation of its own, us and eu with one hub each.
func TestCommandScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			f, err := testbed.Start(t.Context(), testbed.Options{HubsPerRegion: 1})
			if err != nil {
				return err
			}
			env.Defer(func() { check(t, f.Close()) })
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("FED", f.Dir)
			env.Setenv("REACH_CREDS", f.AdminDir("us"))
			env.Setenv("REACH_DEV_DIR", filepath.Join(env.WorkDir, "dev"))
			agent, err := f.Issue(t.Context(), "us", "mirror", wire.Grants{})
			if err != nil {
				return err
			}
			client, err := f.Connect(t.Context(), agent)
			if err == nil {
				_, err = client.Provide(t.Context(), reach.Definition{Service: "mirror", Version: "1.0.0", Description: "Echoes a payload"}, echo())
			}
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"json": runForJSON},
	})
}

// runForJSON is the script command `json ARGS...`. It runs reach with --json, and wants exactly one value on stdout.
func runForJSON(ts *testscript.TestScript, mustFail bool, args []string) {
	if err := ts.Exec("reach", append(args, "--json")...); (err != nil) != mustFail {
		ts.Fatalf("it ended with: %v", err)
	}
	if !jsontext.Value(ts.ReadFile("stdout")).IsValid() {
		ts.Fatalf("stdout is not one JSON value")
	}
}

func TestCallCommand(t *testing.T) {
	f := shared(t)
	dir := filepath.Join(t.TempDir(), "my creds")
	admin, run := as(t, f.AdminDir("us")), as(t, dir)
	wantText(t, succeed(t, admin("", "auth", "issue", "typist", "--out", dir, "--ttl", "30d")), "typist@us")
	fail(t, admin("", "auth", "issue", "typist", "--out", dir), "nothing was issued", "never overwritten")
	provide(t, f, f.Hub("eu-1"), reach.Definition{Service: "shell", ACL: []string{"typist@us"}}, echo(),
		reach.Func("info", func(ctx context.Context, _ any) ([]string, error) {
			info := reach.Info(ctx)
			return []string{info.RequestID, info.SessionID, info.IdempotencyKey}, reach.Progress(ctx, "half")
		}),
		reach.Func("break", func(context.Context, any) (any, error) { return nil, errors.New("bad\x1b[2J\nnews") }))
	check(t, f.WaitForService(t.Context(), dir, "shell"))

	for _, output := range []testbed.Output{
		run("", "call", "shell", "echo", awkward),
		run("", "call", "shell.echo", awkward, "--hub", "https://"+f.Hub("eu-3").API),
		run("", "call", "shell", "echo", "@"+writeFile(t, "载荷.json", "\uFEFF"+awkward+"\r\n")),
		run(awkward+"\n", "call", "shell.echo", "-"),
	} {
		if got := succeed(t, output); got != awkward+"\n" {
			t.Errorf("got %q", got)
		}
	}

	output := run("", "call", "shell", "info", "--json", "--trace-id", "t-5", "--request-id", "r-5", "--session-id", "s-5",
		"--idempotency-key", "k-5", "--timeout", "20s", "--retry", "1", "--region", "eu", "--intent", "test")
	wantText(t, succeed(t, output), `"trace_id": "t-5"`, `"region": "eu"`, `"r-5"`, `"s-5"`, `"k-5"`)
	wantText(t, output.Stderr, `progress: "half"`)

	fail(t, run("", "call", "shell", "break"), "agent_error", `bad\x1b[2J\nnews`, "executed: yes")
	fail(t, run("", "call", "absent", "echo"), "service_not_found", "reach registry list")
	output = admin("", "call", "shell", "echo", "--json")
	fail(t, output, "permission_denied")
	wantError(t, parse[message](t, []byte(output.Stdout)), 403, "permission_denied", "no")
}

func TestRegistryCommands(t *testing.T) {
	f := shared(t)
	admin := as(t, f.AdminDir("us"))
	file := writeFile(t, "services.yaml", "\uFEFFservice: 库存\r\nversion: 1.10\r\ndescription: \"two\\nlines\"\r\ncapabilities: [{name: check}]\r\n---\r\n"+
		"service: planned\r\ncapabilities: [{name: run, capability: plan.run}]\r\n")
	wantText(t, succeed(t, admin("", "registry", "register", "-f", file)), "库存 1.10", "planned", "no instance")
	table := succeed(t, admin("", "registry", "list"))
	wantText(t, strings.Join(strings.Fields(table), " "), `库存 1.10 us 0/0 check two\nlines`)
	page := parse[wire.ServicePage](t, []byte(succeed(t, admin("", "registry", "list", "--capability", "plan.run", "--json"))))
	if len(page.Services) != 1 || page.Services[0].Service != "planned" {
		t.Errorf("the filtered list is %+v", page)
	}
	fail(t, admin("service: twice\ncapabilities:\n  - name: a\n  - name: A\n", "registry", "register", "-f", "-"), "standard input:4")
}

func TestStatusCommands(t *testing.T) {
	f := shared(t)
	admin := as(t, f.AdminDir("eu"))
	wantText(t, succeed(t, admin("", "cluster", "status")), "eu-1", "eu-2", "eu-3", "follower")
	if status := parse[wire.ClusterStatus](t, []byte(succeed(t, admin("", "cluster", "status", "--json")))); status.Region != "eu" || len(status.Hubs) != 3 {
		t.Errorf("cluster status is %+v", status)
	}
	wantText(t, succeed(t, admin("", "federation", "status")), "us-1", "us-2", "us-3", " ms")
	wantText(t, succeed(t, admin("", "federation", "status", "--json")), `"reachable": true`)
	fail(t, admin("", "cluster", "status", "--hub", f.Hub("eu-1").Metrics), "API port")
	fail(t, f.CLI(t.Context(), "", "hub", "--config", f.Hub("eu-1").Config), "reach: ")
}
