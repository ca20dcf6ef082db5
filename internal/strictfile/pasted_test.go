package strictfile

import (
	"strings"
	"testing"
)

func TestPasteFaultsAreNamed(t *testing.T) {
	type file struct {
		Name  string
		Notes string
		Port  struct{ Listen string }
	}
	for _, c := range []struct{ name, text, want string }{
		{"a.yaml", "```yaml\nName: a\n```\n", "a.yaml:1: this is a Markdown code fence"},
		{"a.yaml", "Name: a\n```\n", "a.yaml:2: this is a Markdown code fence"},
		{"a.json", "```json\r\n{\"Name\": \"a\"}\r\n```\r\n", "a.json:1: this is a Markdown code fence"},
		{"a.yaml", "Name:\u00a0a\n", "a.yaml:1: a no-break space follows the key"},
		{"a.yaml", "Notes: b\nName:\u00a0a\n", "a.yaml:2: a no-break space follows the key"},
		{"a.yaml", "Name\u00a0: a\n", "a.yaml:1: a no-break space follows the key"},
		{"a.yaml", "Port:\n  Listen:\u00a0x\n", "a.yaml:2: a no-break space follows the key"},
		{"a.yaml", "Port:\n\u00a0\u00a0Listen: x\n", "a.yaml:2: this line is indented with no-break spaces"},
		{"a.json", "{\n\"Name\":\u00a0\"a\"}", "a.json:2: a no-break space follows the key"},
		{"a.json", "{\n\"Name\": \"http://a\", // which\n\"Notes\": \"b\"}", "a.json:2: JSON has no comments"},
		{"stdin", "{\n/* which */ \"Name\": \"a\"}", "stdin:2: JSON has no comments"},
		{"a.json", "// which\n{\"Name\": \"a\"}", "a.json:1: JSON has no comments"},
		{"a.json", "{\"Name\": \"a // b\",}", "invalid JSON"},
		{"a.yaml", "Notes: |\n  ```\n  key:\u00a0value\n  ```\nNane: a\n", `unknown key "Nane"`},
	} {
		if err := Decode(c.name, []byte(c.text), new(file)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.text, err, c.want)
		}
	}
}
