//go:build outside

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/transport/wire"
)

// mcpPackage is the program of an official npm package in REACH_NODE_MODULES.
func mcpPackage(name string) string {
	return filepath.Join(os.Getenv("REACH_NODE_MODULES"), "@modelcontextprotocol", name, "dist", "index.js")
}

// TestOutsideMCPClientsUseAStdioServerAbroad needs node, python with mcp, and the
// packages sdk and server-everything.
func TestOutsideMCPClientsUseAStdioServerAbroad(t *testing.T) {
	f := shared(t)
	readyReachlet(t, issue(t, f, "eu", "everything", wire.Grants{}), fmt.Sprintf(`
registry:
  services: [{name: everything, command: [node, %q]}]
policy:
  rules:
    - {match: {policy_hint.from: "everything-*@us"}, action: {effect: allow}}
    - {match: {operation: get-env}, action: {effect: deny}}
`, mcpPackage("server-everything")))
	dir := issue(t, f, "us", "everything-stdio", wire.Grants{})
	check(t, f.WaitForService(t.Context(), dir, "everything"))
	bearer := filepath.Join(t.TempDir(), "bearer")
	succeed(t, as(t, f.AdminDir("us"))("", "auth", "issue", "everything-http", "--bearer", "--out", bearer))
	content, err := os.ReadFile(filepath.Join(bearer, "token"))
	check(t, err)
	url, token, ca := "https://"+f.Hub("us-1").API+"/mcp", strings.TrimSpace(string(content)), filepath.Join(dir, "ca.pem")

	node := testbed.Command("node", "testdata/mcp/client.mjs", os.Getenv("REACH_NODE_MODULES"), url, token, binary, "mcp", "--creds", dir)
	node.Env = append(node.Env, "NODE_EXTRA_CA_CERTS="+ca)
	wantText(t, succeed(t, testbed.Run(t.Context(), node)), "all is well")
	python := testbed.Command("python", "testdata/mcp/client.py", url, token, ca, binary, "mcp", "--creds", dir)
	wantText(t, succeed(t, testbed.Run(t.Context(), python)), "all is well")
}
