package mcpimport_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/internal/reachlet/config"
	"github.com/agent-reach/reach/internal/reachlet/mcpimport"
)

const settings = "\uFEFF{\r\n" + `// Mine.
"servers": {
  "my files": {"command": "npx", "args": ["-y", "${workspaceFolder}/库存", 8080, "no", "a: #b"], "env": {"KEY": "${input:api-key}", "PIN": "007"},},
  "remote": {"type": "http", "url": "https://tools.example/mcp", "headers": {"Authorization": "Bearer ${env:API_KEY}"}},
  "off": {"command": "x", "disabled": true},
  "empty": {}
}}`

func load(t *testing.T, text []byte) (*config.Config, error) {
	path := filepath.Join(t.TempDir(), "reach.yaml")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load(config.Source{File: path})
}

func TestImportAddsToWhatIsThere(t *testing.T) {
	t.Setenv("API_KEY", "k-1")
	for before, kept := range map[string]string{
		"":                             "",
		"# only a comment":             "# only a comment\n",
		"registry:\r\n  services:\r\n": "",
		`{"log_level": "debug"}`:       `"log_level": "debug"`,
		"registry:\n  services:\n    # ours\n    - {name: stock, base_url: 'http://127.0.0.1:9', capabilities: [get]}\n": "# ours",
	} {
		outcome, err := mcpimport.Import([]byte(settings), "/home/ann/shop/.vscode", []byte(before))
		if err != nil {
			t.Fatalf("into %q: %v", before, err)
		}
		c, err := load(t, outcome.Config)
		if err != nil {
			t.Fatalf("%v in\n%s", err, outcome.Config)
		}
		files, remote := c.Services[len(c.Services)-2], c.Services[len(c.Services)-1]
		if files.Service != "my-files" || !slices.Equal(files.Process.Args, []string{"npx", "-y", "/home/ann/shop/库存", "8080", "no", "a: #b"}) ||
			files.Process.Env["KEY"] != "k-1" || files.Process.Env["PIN"] != "007" || remote.Headers["Authorization"] != "Bearer k-1" || len(outcome.Notes) != 3 ||
			!strings.Contains(string(outcome.Config), kept) || jsontext.Value(before).IsValid() != jsontext.Value(outcome.Config).IsValid() {
			t.Errorf("into %q came %q and\n%s", before, outcome.Notes, outcome.Config)
		}
		if again, err := mcpimport.Import([]byte(settings), "/", outcome.Config); err != nil || len(again.Added) > 0 {
			t.Errorf("a second import added %v: %v", again.Added, err)
		}
	}
}

func TestBadInputIsRefused(t *testing.T) {
	for _, c := range [][3]string{{"{", "", "JSON"}, {"{}", "", "lists nothing"}, {settings, "registry: [a]", "not a plain list"}, {settings, "a: 1\n---\nb: 2", "configuration"}} {
		if _, err := mcpimport.Import([]byte(c[0]), "/", []byte(c[1])); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q into %q gave %v", c[0], c[1], err)
		}
	}
	for entry, cause := range map[string]string{
		`command: []`:                                                   "list the program",
		`command: [x], base_url: "http://a"`:                            "remove its address",
		`command: [x], env: {A: "${REACH_TEST_UNSET}"}`:                 "REACH_TEST_UNSET is not set",
		`base_url: "http://a", cwd: b`:                                  "for a command",
		`transport: {type: mcp, url: "http://a"}, headers: {A: "b\nc"}`: "one line",
	} {
		if _, err := load(t, []byte("registry: {services: [{name: a, "+entry+"}]}")); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gave %v", entry, err)
		}
	}
}
