//go:build outside && linux

package deploy

import (
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/agent-reach/reach/e2e/lab"
	"github.com/agent-reach/reach/e2e/testbed"
)

const repository = "../.."

func TestMain(m *testing.M) {
	if err := lab.Isolate(); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scratch makes a folder on the lab's private /run, which goes with its mounts when the process ends.
func scratch(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/run", "deploy")
	check(t, err)
	check(t, os.Chmod(dir, 0o755))
	return dir
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(data)
}

func writeFile(t *testing.T, path, text string, mode os.FileMode) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(text), mode))
}

// output runs cmd to its end and returns its standard output.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &complaints)
	}
	return string(out)
}

func tool(t *testing.T, program string, args ...string) string {
	t.Helper()
	return output(t, testbed.Command(program, args...))
}

func eventually(t *testing.T, what string, try func() error) {
	t.Helper()
	if err := testbed.Until(t.Context(), func(context.Context) error { return try() }); err != nil {
		t.Fatalf("%s: %v", what, err)
	}
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

// documented returns the words of the manual's first command that starts with prefix.
func documented(t *testing.T, prefix string) []string {
	t.Helper()
	for line := range strings.Lines(strings.ReplaceAll(readFile(t, repository, "docs/deploy.md"), "\\\n", "")) {
		if strings.HasPrefix(line, prefix) {
			line, _, _ = strings.Cut(line, "  # ")
			words, err := shellquote.Split(line)
			check(t, err)
			return words
		}
	}
	t.Fatalf("docs/deploy.md has no command that starts with %q", prefix)
	return nil
}
