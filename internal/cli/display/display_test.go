package display

import (
	"strings"
	"testing"
)

func TestEscapeKeepsTextAsText(t *testing.T) {
	for text, want := range map[string]string{
		`库存 "a" C:\dir 👩‍🔧`: `库存 "a" C:\dir 👩‍🔧`,
		"\x1b[2Jgone":       `\x1b[2Jgone`,
		"two\r\nlines\t":    `two\r\nlines\t`,
		"a\u202eb\u009b":    `a\u202eb\u009b`,
		"bad\xff":           `bad\xff`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestTableAlignsWideCharacters(t *testing.T) {
	table := NewTable("SERVICE", "UP", "OPERATIONS")
	table.Add("库存查询", true, []string{"a", "b"})
	table.Add("a\nb", false, "")
	var got strings.Builder
	table.Print(&got)
	want := `SERVICE   UP   OPERATIONS
库存查询  yes  a, b
a\nb      no   -
`
	if got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}
