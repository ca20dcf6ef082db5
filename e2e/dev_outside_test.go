//go:build outside

package e2e

import (
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
)

// TestOutsideDevLinesInAShell needs sh and curl.
func TestOutsideDevLinesInAShell(t *testing.T) {
	_, printed := startUntil(t, inDev(awkwardDir(t), "dev"), "Ready.")
	lines := append(pasteLines(printed, "curl "), pasteLines(printed, binary+" call order")...)
	if len(lines) != 4 {
		t.Fatalf("want three curl lines and a call in:\n%s", printed)
	}
	for _, line := range lines {
		wantText(t, succeed(t, testbed.Run(t.Context(), testbed.Command("sh", "-c", line))), `"city":"Dublin"`)
	}
}
