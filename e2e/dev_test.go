package e2e

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/provision"
	"github.com/agent-reach/reach/sdk/reach"
)

// awkwardDir is a folder whose name needs quoting.
func awkwardDir(t *testing.T) string { return filepath.Join(t.TempDir(), "Ada's 文件 $HOME") }

func inDev(dir string, args ...string) *exec.Cmd {
	cmd := testbed.Command(binary, args...)
	cmd.Env = append(cmd.Env, "REACH_DEV_DIR="+dir)
	return cmd
}

// startUntil starts a program that stays up, and returns what it printed up to a sign of life.
func startUntil(t *testing.T, cmd *exec.Cmd, sign string) (process *testbed.Process, printed string) {
	t.Helper()
	out, err := os.Create(filepath.Join(t.TempDir(), "output"))
	check(t, err)
	defer out.Close()
	cmd.Stdout, cmd.Stderr = out, out
	process, err = testbed.StartProcess(cmd)
	check(t, err)
	t.Cleanup(func() { check(t, process.Kill()) })
	err = testbed.Until(t.Context(), func(context.Context) error {
		data, err := os.ReadFile(out.Name())
		if printed = string(data); err == nil && !strings.Contains(printed, sign) {
			err = errors.New("not yet")
		}
		return err
	})
	if err != nil {
		t.Fatalf("%v: no %q in:\n%s", err, sign, printed)
	}
	return process, printed
}

// pasteLines returns the printed lines that start with a word.
func pasteLines(printed, start string) (lines []string) {
	for line := range strings.Lines(printed) {
		if strings.HasPrefix(line, "  "+start) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

// words splits a line as a shell does, so that the test needs none.
func words(t *testing.T, line string) []string {
	t.Helper()
	split, err := shellquote.Split(line)
	check(t, err)
	return split
}

func TestDevOnce(t *testing.T) {
	dir := awkwardDir(t)
	printed := succeed(t, testbed.Run(t.Context(), inDev(dir, "dev", "--once")))
	if !regexp.MustCompile(`(?s)dev → order\.place +us +us-\d +ok [^\n]*dev-calls-anything.*└ order → profile\.get +us .*received in eu +eu +eu-\d +ok `).MatchString(printed) {
		t.Errorf("the trace is missing from:\n%s", printed)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("--once wrote to the kept folder")
	}
}

func TestDevLinesWorkAndStateIsKept(t *testing.T) {
	dir := awkwardDir(t)
	dev, printed := startUntil(t, inDev(dir, "dev"), "Ready.")
	fail(t, testbed.Run(t.Context(), inDev(dir, "dev")), "another `reach dev` is running")

	// The line is VARIABLE=VALUE go run FILE. Built first, the agent is a child that the test can end.
	line, agent := words(t, pasteLines(printed, "REACH_CREDS=")[0]), filepath.Join(t.TempDir(), "agent.exe")
	if len(line) != 4 || !slices.Equal(line[1:3], []string{"go", "run"}) {
		t.Fatalf("the first agent's line is %q", line)
	}
	succeed(t, testbed.Run(t.Context(), exec.Command("go", "build", "-o", agent, line[3])))
	first := testbed.Command(agent)
	first.Env = append(first.Env, line[0])
	greeter, _ := startUntil(t, first, "greeter is online")

	commands := pasteLines(printed, shellquote.Join(binary))
	paste := func(lines ...string) (all string) {
		for _, line := range lines {
			args := words(t, line)
			all += succeed(t, testbed.Run(t.Context(), testbed.Command(args[0], args[1:]...)))
		}
		return all
	}
	wantText(t, paste(commands...), "Dublin", "received in eu", "policy dev-calls-anything", "Demo: looks up", "leader", "eu-3", "Hello, Ada!")
	secret, err := os.ReadFile(filepath.Join(dir, "local.secret"))
	check(t, err)
	sidecar := &testbed.Reachlet{URL: strings.TrimSuffix(words(t, pasteLines(printed, "curl -sS http://")[0])[2], "/route"), Secret: string(secret)}
	wantText(t, askReachlet(t, sidecar, 200, "/route", `{"target_capability":"order.place","payload":{"user_id":1}}`, nil), "Dublin")
	stranger, err := reach.Connect(t.Context(), reach.Options{Creds: filepath.Join(dir, "federation", "admin", "eu")})
	check(t, err)
	_, err = stranger.Provide(t.Context(), reach.Definition{Service: "admin"}, echo())
	check(t, err)
	eventually(t, "dev to call a service in eu that does not name it", func() bool {
		return testbed.Run(t.Context(), inDev(dir, "call", "admin", "echo")).Status == 0
	})
	check(t, stranger.Close())
	check(t, greeter.Stop(t.Context()))
	check(t, dev.Stop(t.Context()))

	hubs, err := provision.Hubs(filepath.Join(dir, "federation"))
	check(t, err)
	squatter, err := net.Listen("tcp", hubs[4].API)
	check(t, err)
	fail(t, testbed.Run(t.Context(), inDev(dir, "dev")), hubs[4].API, "keeps its ports")
	check(t, squatter.Close())

	_, again := startUntil(t, inDev(dir, "dev"), "Ready.")
	if !slices.Equal(pasteLines(again, "curl"), pasteLines(printed, "curl")) {
		t.Errorf("the lines changed between runs:\n%s", again)
	}
	wantText(t, succeed(t, testbed.Run(t.Context(), inDev(dir, "registry", "list"))), "greeter")
}
