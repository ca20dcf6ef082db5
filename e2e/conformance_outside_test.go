//go:build outside

package e2e

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/transport/wire"
)

// conformanceExceptions are the required scenarios that pass directly but not
// through the hub. docs/mcp.md lists them too.
var conformanceExceptions = map[string]map[string]string{
	"2025-11-25": {
		"resources-subscribe":   "a hub passes on no updates to resources, so it offers no subscriptions",
		"resources-unsubscribe": "likewise",
	},
	"2026-07-28": {},
}

// TestOutsideMCPConformance runs the official suite against a fixture, both directly and
// through a reachlet and a hub. It needs node, and the package conformance.
func TestOutsideMCPConformance(t *testing.T) {
	f, fixture := shared(t), startConformanceFixture(t)
	dir := issue(t, f, "us", "conformance-suite", wire.Grants{})
	succeed(t, as(t, f.AdminDir("us"))("", "registry", "register", "-f", writeFile(t, "conformance.yaml",
		fmt.Sprintf("service: conformance\ntransport: {type: mcp, url: %s/stateless}\nacl: [conformance-suite]\n", fixture))))
	t.Cleanup(func() {
		succeed(t, f.CLI(context.WithoutCancel(t.Context()), "", "registry", "deregister", "conformance", "--creds", f.AdminDir("us")))
	})
	check(t, f.WaitForService(t.Context(), dir, "conformance"))
	door := readyReachlet(t, dir, "local_auth: none\n")

	for revision, path := range map[string]string{"2025-11-25": "/sessions", "2026-07-28": "/stateless"} {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			if failed, report := runConformance(t, revision, fixture+path); len(failed) > 0 {
				t.Fatalf("the fixture itself fails %v:\n%s", failed, report)
			}
			failed, report := runConformance(t, revision, door.URL+"/mcp/conformance")
			if expected := slices.Sorted(maps.Keys(conformanceExceptions[revision])); !slices.Equal(failed, expected) {
				t.Fatalf("through the hub %v fail, but the exceptions are %v:\n%s", failed, expected, report)
			}
		})
	}
}

func startConformanceFixture(t *testing.T) (url string) {
	program := filepath.Join(t.TempDir(), "fixture")
	if output, err := exec.Command("go", "build", "-o", program, "./testdata/mcp/fixture").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	cmd := testbed.Command(program)
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	process, err := testbed.StartProcess(cmd)
	check(t, err)
	t.Cleanup(func() { _ = process.Kill() }) // It has no other way to end.
	url, err = bufio.NewReader(stdout).ReadString('\n')
	check(t, err)
	return strings.TrimSpace(url)
}

// runConformance returns the required scenarios that did not pass, in order.
func runConformance(t *testing.T, revision, url string) (failed []string, report string) {
	suite := mcpPackage("conformance")
	listed, err := os.ReadFile(filepath.Join(suite, "..", "..", "requirements", revision+".yaml"))
	check(t, err)
	var required struct{ Server []string }
	if check(t, yaml.Unmarshal(listed, &required)); len(required.Server) == 0 {
		t.Fatalf("the suite requires nothing of a server for %s", revision)
	}

	var output bytes.Buffer
	cmd := testbed.Command("node", suite, "server", "--url", url, "--requirements", revision)
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.TempDir(), &output, &output
	process, err := testbed.StartProcess(cmd)
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 4*patience)
	defer cancel()
	_ = process.Wait(ctx) // Its summary says what failed, and has no line for what did not run.
	for _, scenario := range slices.Sorted(slices.Values(required.Server)) {
		if !regexp.MustCompile(`✓ ` + scenario + `: \d+ passed, 0 failed`).Match(output.Bytes()) {
			failed = append(failed, scenario)
		}
	}
	return failed, output.String()
}
