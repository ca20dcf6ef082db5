package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/transport/wire"
)

func run(t *testing.T, stdin string, args ...string) (status int, stdout, stderr string) {
	var out, errOut strings.Builder
	status = Run(t.Context(), args, strings.NewReader(stdin), &out, &errOut)
	return status, out.String(), errOut.String()
}

func TestMistakesAreExplainedWithoutAHub(t *testing.T) {
	t.Setenv("REACH_CREDS", "")
	t.Setenv("REACH_TOKEN_FILE", "")
	t.Setenv("REACH_DEV_DIR", t.TempDir())
	for _, c := range []struct {
		line, stdin string
		status      int
		want        string
	}{
		{"regstry", "", exitUsage, "did you mean registry"},
		{"registry lisst --creds c", "", exitUsage, "did you mean list"},
		{"call", "", exitUsage, "SERVICE OPERATION"},
		{"call a b --timeout 5", "", exitUsage, "its unit"},
		{"auth issue a", "", exitUsage, "--out is missing"},
		{"auth issue a --out=", "", exitUsage, "--out is empty"},
		{"call a b --creds=", "", exitUsage, "--creds is empty"},
		{"auth grant a", "", exitUsage, "--role"},
		{"doctor --config f --hub h", "", exitUsage, "leave out"},
		{"init --dir d", "", exitUsage, "region"},
		{"call a b {kg:2}", "", exitFailure, "single quotes"},
		{"call a b -", `{"a":1,"a":2}`, exitFailure, "duplicate"},
		{"call a b -", "", exitFailure, "standard input is not valid JSON"},
		{"call a b @absent.json", "", exitFailure, "absent.json"},
		{"call a b --retry -1", "", exitUsage, "negative"},
		{"call a b", "", exitFailure, "reach dev"},
		{"cluster status --creds absent", "", exitFailure, filepath.Join("absent", "token")},
		{"registry register -f -", "service: a\noperations: []\n", exitFailure, "standard input:2"},
		{"registry register -f -", "# nothing\n", exitFailure, "no definition"},
		{"hub --config absent.yaml", "", exitFailure, "reach init"},
	} {
		status, stdout, stderr := run(t, c.stdin, strings.Fields(c.line)...)
		if status != c.status || stdout != "" || !strings.Contains(stderr, c.want) {
			t.Errorf("reach %s: status %d, want %d and %q in:\n%s%s", c.line, status, c.status, c.want, stdout, stderr)
		}
	}
}

func TestInitNeverOverwrites(t *testing.T) {
	args := []string{"init", "--dir", filepath.Join(t.TempDir(), "my fed"), "--region", "us=h1,h2,h3"}
	if status, stdout, stderr := run(t, "", args...); status != 0 || !strings.Contains(stdout, "h3:8080") || !strings.Contains(stdout, "--config '") {
		t.Fatalf("status %d:\n%s%s", status, stdout, stderr)
	}
	if status, stdout, _ := run(t, "", append(args, "--json")...); status != exitFailure || !strings.Contains(stdout, `"error"`) || !strings.Contains(stdout, "--add") {
		t.Errorf("status %d:\n%s", status, stdout)
	}
}

func TestJSONFlagMayComeFirst(t *testing.T) {
	if status, stdout, stderr := run(t, "", "--json", "version"); status != 0 || !strings.Contains(stdout, `"platform"`) {
		t.Errorf("status %d:\n%s%s", status, stdout, stderr)
	}
}

func TestCallTellsAPayloadFromAnOperation(t *testing.T) {
	for line, want := range map[string]string{
		"a.b": "||a.b|{}", "a b": "a|b||{}", "a.b [1": "||a.b|[1", "a.b -": "||a.b|-",
		"a.b @f": "||a.b|@f", "a.b 42": "||a.b|42", "a 42 {}": "a|42||{}",
	} {
		var call wire.Call
		payload := setTarget(&call, strings.Fields(line))
		if got := strings.Join([]string{call.Service, call.Operation, call.Capability, payload}, "|"); got != want {
			t.Errorf("call %s: got %s, want %s", line, got, want)
		}
	}
}

func TestPayloadFilesReadAsPeopleSaveThem(t *testing.T) {
	for _, saved := range []string{`"库"`, "\uFEFF\"库\"\r\n\r\n", "\xff\xfe\"\x00\x93\x5e\"\x00"} {
		cmd := &cobra.Command{}
		cmd.SetIn(strings.NewReader(saved))
		if got, err := readPayload(cmd, "-"); err != nil || string(got) != `"库"` {
			t.Errorf("%q read as %s, %v", saved, got, err)
		}
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for pending := newRoot().Commands(); len(pending) > 0; pending = append(pending[1:], pending[0].Commands()...) {
		if cmd := pending[0]; cmd.Short == "" || (!cmd.HasSubCommands() && !strings.Contains(cmd.Example, cmd.CommandPath())) {
			t.Errorf("%s needs a summary and an example", cmd.CommandPath())
		}
	}
}
