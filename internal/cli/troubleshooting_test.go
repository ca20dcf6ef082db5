package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// productSource is the text of every Go file but the tests.
func productSource(t *testing.T) string {
	var source strings.Builder
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := os.ReadFile(path)
		source.Write(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return source.String()
}

func TestTroubleshootingQuotesRealMessagesAndCommands(t *testing.T) {
	source, rows := productSource(t), tableUnder(t, "troubleshooting.md", "Messages")
	if len(rows) == 0 {
		t.Fatal("the page has no table")
	}
	for _, row := range rows {
		symptom, commands := row[0][0], row[2]
		if !regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(symptom), "…", `%\S+?`)).MatchString(source) {
			t.Errorf("no message says %q", symptom)
		}
		if len(commands) == 0 {
			t.Errorf("%q has no command", symptom)
		}
		for _, line := range commands {
			cmd, args, err := newRoot().Find(strings.Fields(line)[1:])
			if err := errors.Join(err, cmd.ParseFlags(args), cmd.ValidateArgs(cmd.Flags().Args()), checkFlags(cmd)); err != nil || cmd.HasSubCommands() {
				t.Errorf("%s is no command: %v", line, err)
			}
		}
	}
}
