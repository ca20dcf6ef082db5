//go:build unix

package mcpclient_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-reach/reach/transport/mcpclient"
	"github.com/agent-reach/reach/transport/wire"
)

func TestACommandIsRestartedAndInheritsNoCredentials(t *testing.T) {
	t.Setenv("REACH_CREDS", "/secret/folder")
	config := fixtureCommand()
	config.Limits = wire.DefaultLimits()
	config.Limits.MessageBytes = 64 << 10
	g := open(t, config)
	contains(t, g.fail(wire.Call{Operation: "crash"}, wire.AllAgentsFailed, wire.Unknown).Message, "exit status 3")
	if env := string(g.call("env", "{}")); strings.Contains(env, "REACH_") || !strings.Contains(env, "PATH=") {
		t.Errorf("the environment is %s", env)
	}
	g.fail(wire.Call{Operation: "large", Payload: []byte(`{"bytes":200000}`)}, wire.TooLarge, wire.Yes)
}

func TestAMissingCommandHasRunNothing(t *testing.T) {
	t.Parallel()
	g := open(t, mcpclient.Config{Command: &mcpclient.Command{Args: []string{filepath.Join(t.TempDir(), "missing")}}})
	contains(t, g.fail(wire.Call{Operation: "any"}, wire.AllAgentsFailed, wire.No).Message, "cannot be started")
}

func TestACommandThatDiesOfTheProbeIsSparedIt(t *testing.T) {
	t.Parallel()
	const script = `read -r line; case $line in *server/discover*) exit 1;; esac; (echo "$line"; cat) | "$0"`
	config := fixtureCommand()
	config.Command.Args = []string{"sh", "-c", script, os.Args[0]}
	g := open(t, config)
	g.fail(wire.Call{Operation: "echo"}, wire.AllAgentsFailed, wire.No)
	contains(t, g.call("ask", "{}"), "takes no requests from servers")
}

func TestClosingStopsWhatACommandStarted(t *testing.T) {
	t.Parallel()
	pipe := filepath.Join(t.TempDir(), "held")
	must(t, syscall.Mkfifo(pipe, 0o600))
	config := fixtureCommand()
	config.Command.Args = []string{"sh", "-c", `(trap '' TERM; sleep 600) >"$1" & exec "$0"`, os.Args[0], pipe}
	g := open(t, config).describe()
	held, err := os.Open(pipe)
	must(t, err)
	defer held.Close()
	g.Close()
	_, err = io.ReadAll(held) // It ends when the last process that holds the pipe has.
	must(t, err)
}
