package apply

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

const (
	quote = "service: ship\ncapabilities: [{name: quote}]\n"
	deny  = "policy no { match { operation purge } action { effect deny } }\n"
)

func TestReadTellsKindsApart(t *testing.T) {
	dir := folder(t, map[string]string{
		"a/ship.yaml":  quote + "transport: {base_url: 'http://a'}\n---\n" + quote + "transport: {base_url: 'http://b'}\n---\nshifts: {ship: {1.10: 100}}",
		"a/b/same.yml": "\ufeff" + strings.ReplaceAll(quote+"transport: {base_url: 'http://a'}\n", "\n", "\r\n"),
		"agent.json":   `{"agent_id":"stock","endpoint":"http://s","capabilities":["stock.check"],"adapter":{"request":{"jq_file":"map.json"}}}`,
		"map.json":     "{a: .b}",
		"text.policy":  deny, "sniffed.hcl": "# 规则\n" + deny, "data.yaml": "default: deny",
		"README.md": deny, "text.policy.bak": deny, ".git/x.json": "{}", "Makefile": "all:",
	})
	f, err := Read(dir, filepath.Join(dir, "text.policy"))
	if err != nil {
		t.Fatal(err)
	}
	if got := sortedKeys(f.ruleSets); !slices.Equal(got, []string{"data", "sniffed", "text"}) {
		t.Errorf("rule sets: %v", got)
	}
	if len(f.services) != 2 || len(f.services["ship"][0].Instances) != 2 || f.shifts["ship"].percents["1.10"] != 100 {
		t.Errorf("services %v, shifts %v", f.services, f.shifts)
	}
}

func TestReadNamesEveryFault(t *testing.T) {
	_, err := Read(folder(t, map[string]string{
		"a.yaml": quote, "b.yaml": "# again\n" + quote + "stateful: true",
		"c.yaml": "grant:\n  ann: {}", "d.yaml": "shifts:\n  ship: {1: 90}", "e.yaml": "grants:\n  ann: {role: [admin]}",
		"f.yaml": "", "g.policy": deny, "sub/g.policy": deny, "h.policy": "\npolicy x { match { servce a } action { effect deny } }",
		"i.yaml": "service: x\ncapabilities:\n  - name: a\n  - name: A", "j.json": "{}",
	}))
	for _, want := range []string{
		"b.yaml:2: ship 1 is defined differently", "c.yaml:1: ", "d.yaml:2: the percentages add up to 90", "e.yaml:2: ",
		"f.yaml:1: the file is empty", "both be the rule set g", "h.policy:2:", "i.yaml:4: ", "j.json:1: this is not",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q is missing from:\n%v", want, err)
		}
	}
}
