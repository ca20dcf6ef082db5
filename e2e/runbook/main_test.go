// Package runbook_test follows the procedures of docs/runbook.md, reading their
// commands from the page, against real hubs under traffic.
package runbook_test

import (
	"context"
	"log"
	"os"
	"strings"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
)

// binary is today's reach program.
var binary string

func TestMain(m *testing.M) {
	err := testbed.WithBinary(context.Background(), func(built string) error {
		binary = built
		m.Run()
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Fatalf("%q is missing from:\n%s", part, got)
		}
	}
}

func eventually(t *testing.T, try func(ctx context.Context) error) {
	t.Helper()
	check(t, testbed.Until(t.Context(), try))
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}
