//go:build outside

package e2e

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/transport/wire"
)

// These tests need git, and a python that has pip, pytest, hatchling and the SDK's dependencies.

const (
	pythonSDKDir      = "../sdk/python"
	pythonSDKPatience = 3 * time.Minute

	installedPythonAgent = `
import importlib.resources, sys, reach

assert reach.__file__.startswith(sys.prefix), reach.__file__
assert importlib.resources.files(reach).joinpath("py.typed").is_file()
client = reach.BlockingClient(creds=sys.argv[1])

@client.register(acl=["*"])
def greet(name: str) -> str:
    return f"Hello, {name}"

with client:
    print(client.invoke(client.name, "greet", {"name": "Ada"}))
`
)

func TestOutsidePythonSDK(t *testing.T) {
	runForPythonSDK(t, pythonSDKDir, "python", "-m", "pytest", "-q", "-p", "no:cacheprovider")
}

func TestOutsidePythonSDKInstalls(t *testing.T) {
	offline := []string{"--quiet", "--no-index", "--no-build-isolation"}
	sources := map[string]func(t *testing.T) string{
		"wheel": func(t *testing.T) string {
			dist := t.TempDir()
			runForPythonSDK(t, pythonSDKDir, "python", append([]string{"-m", "pip", "wheel", "--no-deps", "-w", dist, "."}, offline...)...)
			wheels, err := filepath.Glob(filepath.Join(dist, "agent_reach-*-py3-none-any.whl"))
			if err != nil || len(wheels) != 1 {
				t.Fatalf("want one wheel, got %v (%v)", wheels, err)
			}
			return wheels[0]
		},
		"git": func(t *testing.T) string {
			// A repository of its own holds the files as they are now, committed or not.
			repository := t.TempDir()
			check(t, os.CopyFS(filepath.Join(repository, "sdk", "python"), os.DirFS(pythonSDKDir)))
			for _, command := range []string{"init", "add .", "-c user.name=test -c user.email=test@example.com commit -m SDK"} {
				runForPythonSDK(t, repository, "git", strings.Fields(command)...)
			}
			return "agent-reach @ git+file://" + filepath.ToSlash(repository) + "#subdirectory=sdk/python"
		},
	}
	for name, source := range sources {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			runForPythonSDK(t, dir, "python", "-m", "venv", "--system-site-packages", "--without-pip", "venv")
			python := filepath.Join(dir, "venv", "bin", "python")
			runForPythonSDK(t, dir, python, append([]string{"-m", "pip", "install", source(t)}, offline...)...)
			creds := issue(t, shared(t), "us", "python-from-"+name, wire.Grants{})
			wantText(t, runForPythonSDK(t, dir, python, "-I", "-c", installedPythonAgent, creds), "Hello, Ada")
		})
	}
}

// runForPythonSDK runs a program that may take longer than [testbed.Run] allows, and returns its output.
func runForPythonSDK(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), pythonSDKPatience)
	defer cancel()
	var output strings.Builder
	cmd := testbed.Command(program, args...)
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "REACH_BINARY="+binary)
	cmd.Stdout, cmd.Stderr = &output, &output
	process, err := testbed.StartProcess(cmd)
	check(t, err)
	if err := process.Wait(ctx); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &output)
	}
	return output.String()
}
