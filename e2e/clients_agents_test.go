package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
)

// clientKind is one way to write the agent that testdata/clients/README.md describes.
type clientKind struct {
	name  string
	start func(t *testing.T, service string, env []string) *clientAgent
}

var (
	goClient       = clientKind{"go", startGoAgent}
	reachletClient = clientKind{"reachlet", startHTTPAgent}
)

// clientAgent is a running agent. Its process is the one that holds the connection to a hub.
type clientAgent struct {
	*testbed.Process
	service string
	// output is the file that its handlers print to.
	output string
}

// launch starts an agent that knows one address.
func (k clientKind) launch(t *testing.T, service, credsDir, address string) *clientAgent {
	t.Helper()
	check(t, os.Remove(filepath.Join(credsDir, "hubs.json")))
	return k.start(t, service, []string{"REACH_CREDS=" + credsDir, "REACH_HUB_ADDR=" + address})
}

// buildClientPrograms puts the programs beside the reach binary, and returns their folder.
var buildClientPrograms = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(filepath.Dir(binary), "clients") + string(filepath.Separator)
	build := exec.Command("go", "build", "-buildvcs=false", "-o", dir, "./testdata/clients/goagent", "./testdata/clients/httpagent")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return dir, nil
})

func clientProgram(t *testing.T, name string) string {
	t.Helper()
	dir, err := buildClientPrograms()
	check(t, err)
	return filepath.Join(dir, name)
}

func startAgentProgram(t *testing.T, service string, env []string, cmd *exec.Cmd) (agent *clientAgent, printed string) {
	t.Helper()
	cmd.Env = append(cmd.Env, env...)
	process, printed := startUntil(t, cmd, "started")
	agent = &clientAgent{process, service, cmd.Stdout.(*os.File).Name()}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s printed:\n%s", service, agent.printed(t))
		}
	})
	return agent, printed
}

func startGoAgent(t *testing.T, service string, env []string) *clientAgent {
	agent, _ := startAgentProgram(t, service, env, testbed.Command(clientProgram(t, "goagent"), service))
	return agent
}

func startHTTPAgent(t *testing.T, service string, env []string) *clientAgent {
	dir := t.TempDir()
	agent, printed := startAgentProgram(t, service, nil, testbed.Command(clientProgram(t, "httpagent"), service, dir))
	config := fmt.Sprintf(`registry:
  services:
    - name: %s
      base_url: %s
      acl: ["*@*"]
      capabilities: [{operation: echo, schema: {properties: {n: {type: integer}}}}, fail, count, wait, nest, relay]
`, service, strings.Fields(printed)[0])
	program, err := reachletProgram()
	check(t, err)
	reachlet, err := testbed.StartReachlet(t.Context(), testbed.ReachletOptions{Binary: program, Dir: dir, Config: config, Env: env})
	check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(reachlet.Log())
		}
		check(t, reachlet.Kill())
	})
	check(t, os.WriteFile(filepath.Join(dir, "local.url"), []byte(reachlet.URL), 0o600))
	agent.Process = reachlet.Process
	return agent
}

func (a *clientAgent) printed(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile(a.output)
	check(t, err)
	return string(data)
}

func (a *clientAgent) call(operation, payload string) reach.Call {
	return reach.Call{Service: a.service, Operation: operation, Payload: reach.JSON(payload)}
}

// await returns the first answer that the agent gives to caller. The calls
// overlap, so that one which is on its way to a dead hub does not hold up the next.
func (a *clientAgent) await(t *testing.T, caller *reach.Client) reach.Result {
	t.Helper()
	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	outcomes := make(chan reach.Outcome)
	var last reach.Outcome
	for next := time.Tick(20 * time.Millisecond); ; {
		select {
		case last = <-outcomes:
			if last.Err == nil {
				return last.Result
			}
		case <-ctx.Done():
			t.Fatalf("%s never answered: %v", a.service, last.Err)
		case <-next:
			calls.Go(func() {
				result, err := caller.Invoke(ctx, a.call("nest", `{"route":[]}`), nil)
				select {
				case outcomes <- reach.Outcome{Result: result, Err: err}:
				case <-ctx.Done():
				}
			})
		}
	}
}
