//go:build outside

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
)

// goIn runs the go command, which may take longer than a test's patience when it has nothing cached.
func goIn(t *testing.T, dir, gobin string, args ...string) {
	t.Helper()
	cmd := testbed.Command("go", args...)
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "GOBIN="+gobin, "GOWORK=off")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, output)
	}
}

// TestOutsideGoInstall follows docs/go.md as a new user does. It needs the Go module proxy.
func TestOutsideGoInstall(t *testing.T) {
	checkout, err := filepath.Abs("..")
	check(t, err)
	gobin, project := t.TempDir(), t.TempDir()
	goIn(t, checkout, gobin, "install", "./cmd/reach", "./cmd/reachlet")

	check(t, os.CopyFS(project, os.DirFS(filepath.Join(checkout, "examples"))))
	goIn(t, project, gobin, "mod", "init", "example.com/mine")
	goIn(t, project, gobin, "mod", "edit", "-replace", strings.TrimSuffix(module, "/")+"="+checkout)
	goIn(t, project, gobin, "mod", "tidy")
	goIn(t, project, gobin, "install", "./...")

	home := t.TempDir()
	start := func(sign, program string, args ...string) (printed string) {
		cmd := testbed.Command(filepath.Join(gobin, program), args...)
		cmd.Dir, cmd.Env = home, append(cmd.Env, "REACH_DEV_DIR="+filepath.Join(home, "dev"))
		_, printed = startUntil(t, cmd, sign)
		return printed
	}
	start("Ready.", "reach", "dev")
	start("the reachlet is listening", "reachlet", "start", "--listen", "127.0.0.1:0")
	start("Providing", "provide")
	wantText(t, start("over the limit of 30", "call"), `progress: "asking the carrier"`, "9 EUR", "25 EUR, from region us")
	wantText(t, start("call_1 gave", "tools"), `"name":"parcels__quote"`, `{"eur":11}`)
}
