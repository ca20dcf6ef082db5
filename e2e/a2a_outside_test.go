//go:build outside

package e2e

import (
	"os"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/transport/wire"
)

// TestOutsideA2AJavaScriptClient needs node, and @a2a-js/sdk in REACH_NODE_MODULES.
func TestOutsideA2AJavaScriptClient(t *testing.T) {
	f := shared(t)
	provideA2AAdder(t, f, "a2a-js-adder", "a2a-js")
	registerA2A(t, f, "eu", "a2a-js-poet", startA2APoet(t, "Ann").url, "a2a-js@us")
	dir := issue(t, f, "us", "a2a-js", wire.Grants{})
	check(t, f.WaitForService(t.Context(), dir, "a2a-js-adder"))
	check(t, f.WaitForService(t.Context(), dir, "a2a-js-poet"))
	node := testbed.Command("node", "testdata/a2a/client.mjs", os.Getenv("REACH_NODE_MODULES"), dir, "https://"+f.Hub("us-1").API+"/a2a/")
	wantText(t, succeed(t, testbed.Run(t.Context(), node)), "all is well")
}
