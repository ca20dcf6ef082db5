//go:build outside

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/agent-reach/reach/transport/wire"
)

func TestOutsideEverythingServerRunsUnderAReachlet(t *testing.T) {
	f := shared(t)
	hubs := f.Hubs()
	script := filepath.Join(os.Getenv("REACH_NODE_MODULES"), "@modelcontextprotocol", "server-everything", "dist", "index.js")
	config := fmt.Sprintf("policy: {default: allow}\nregistry:\n  services:\n    - {name: mcp-everything, command: [node, %q, stdio]}\n", script)
	r := readyReachlet(t, issue(t, f, hubs[0].Region, "mcp-everything", wire.Grants{}), config)
	client := connect(t, f, issue(t, f, hubs[len(hubs)-1].Region, "mcp-explorer", wire.Grants{}))
	wantText(t, callUpstreamMCP(t, client, "mcp-everything", "echo", `{"message":"库存"}`), "库存")
	wantText(t, callUpstreamMCP(t, client, "mcp-everything", "get-tiny-image", "{}"), "image/png")
	wantText(t, callUpstreamMCP(t, client, "mcp-everything", "prompts/list", "{}"), "simple-prompt")
	check(t, r.Stop(t.Context()))
}
