package cli

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/hubconfig"
	"github.com/agent-reach/reach/internal/strictfile"
)

var codeSpan = regexp.MustCompile("`([^`]+)`")

// tableUnder returns the code spans in the cells of each row in a section of a page.
func tableUnder(t *testing.T, page, heading string) (rows [][][]string) {
	text, err := os.ReadFile(filepath.Join("../../docs", page))
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(text), "## "+heading)
	section, _, _ = strings.Cut(section, "\n## ")
	for line := range strings.Lines(section) {
		if strings.HasPrefix(line, "| `") {
			var row [][]string
			for cell := range strings.SplitSeq(line[1:], "|") {
				row = append(row, pluck(codeSpan.FindAllStringSubmatch(cell, -1), func(match []string) string { return match[1] }))
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func wantListed(t *testing.T, page string, listed, actual []string) {
	t.Helper()
	for _, name := range slices.Concat(listed, actual) {
		if !slices.Contains(listed, name) {
			t.Errorf("docs/%s lacks %s", page, name)
		} else if !slices.Contains(actual, name) {
			t.Errorf("docs/%s lists %s, which does not exist", page, name)
		}
	}
}

func leaves(cmd *cobra.Command) (all []*cobra.Command) {
	if !cmd.HasSubCommands() {
		return []*cobra.Command{cmd}
	}
	for _, sub := range cmd.Commands() {
		all = append(all, leaves(sub)...)
	}
	return all
}

func TestReferenceListsEveryCommand(t *testing.T) {
	var listed []string
	for _, row := range tableUnder(t, "cli.md", "Commands") {
		first := row[0][0]
		parent := first[:strings.LastIndex(first, " ")+1]
		listed = append(append(listed, first), pluck(row[0][1:], func(name string) string { return parent + name })...)
	}
	wantListed(t, "cli.md", listed, pluck(leaves(newRoot()), (*cobra.Command).CommandPath))

	for _, row := range tableUnder(t, "cli.md", "Shared flags") {
		for _, cmd := range leaves(newRoot()) {
			if cmd.Flag("creds") != nil && cmd.Flag(strings.TrimPrefix(row[0][0], "--")) == nil {
				t.Errorf("%s lacks %s", cmd.CommandPath(), row[0][0])
			}
		}
	}
}

func TestExamplesAreValidCommandLines(t *testing.T) {
	example := regexp.MustCompile(`(?m)(?:^ *|\| )reach (.*?)(?: +(?:[<>#|]).*)?$`)
	for _, source := range leaves(newRoot()) {
		for _, match := range example.FindAllStringSubmatch(regexp.MustCompile(`'[^'\n]*'`).ReplaceAllString(source.Example, "quoted"), -1) {
			words, err := shellquote.Split(match[1])
			if err != nil {
				t.Fatal(err)
			}
			cmd, args, _ := newRoot().Find(words) // An unknown name is left as an argument.
			if err := errors.Join(cmd.ParseFlags(args), cmd.ValidateArgs(cmd.Flags().Args()), checkFlags(cmd)); err != nil {
				t.Errorf("reach %s: %v", match[1], err)
			}
		}
	}
}

// settings returns a configuration's values by their dotted keys.
func settings(prefix string, section reflect.Value, into map[string]reflect.Value) map[string]reflect.Value {
	for field, value := range section.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); value.Kind() == reflect.Struct {
			settings(prefix+key+".", value, into)
		} else if key != "" && key != "-" {
			into[prefix+key] = value
		}
	}
	return into
}

func TestConfigurationPageListsEveryKeyWithItsDefault(t *testing.T) {
	config := hubconfig.Config{Node: "a", Region: "us", Members: []hubconfig.Member{{Node: "a", Raft: "h1"}}}
	dir := t.TempDir()
	if err := config.Resolve(dir); err != nil {
		t.Fatal(err)
	}
	config.DataDir, config.KeysDir = filepath.Base(config.DataDir), filepath.Base(config.KeysDir)
	defaults := settings("", reflect.ValueOf(config), map[string]reflect.Value{})
	var listed []string
	for _, row := range tableUnder(t, "configuration.md", "`hub.yaml`") {
		listed = append(listed, row[0]...)
		if actual := defaults[row[0][0]]; actual.IsValid() && len(row[0]) == 1 && len(row[1]) == 1 {
			stated := reflect.New(actual.Type())
			if err := strictfile.Decode("default.yaml", []byte(row[1][0]), stated.Interface()); err != nil || !stated.Elem().Equal(actual) {
				t.Errorf("%s defaults to %v, not %s (%v)", row[0][0], actual, row[1][0], err)
			}
		}
	}
	wantListed(t, "configuration.md", listed, slices.Collect(maps.Keys(defaults)))
}
