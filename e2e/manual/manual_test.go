// Package manual_test holds the Markdown files to the code and to each other.
// It only reads files. The references of the CLI and of hub.yaml are checked in internal/cli.
package manual_test

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const root = "../.."

var (
	fencedBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	codeSpan    = regexp.MustCompile("`([^`\n]+)`")
)

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := fs.ReadFile(os.DirFS(root), name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func exists(name string) bool {
	_, err := fs.Stat(os.DirFS(root), name)
	return err == nil
}

// filesEnding lists the repository's files with a suffix, without what tools leave in a checkout.
func filesEnding(t *testing.T, suffix string) (names []string) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case !entry.IsDir() && strings.HasSuffix(name, suffix):
			names = append(names, name)
		case entry.IsDir() && (entry.Name()[0] == '.' || slices.Contains([]string{"dist", "node_modules", "site-packages"}, entry.Name())):
			return fs.SkipDir
		}
		return nil
	})
	if err != nil || len(names) == 0 {
		t.Fatalf("no %s files were found: %v", suffix, err)
	}
	return names
}

// captures returns the first group of each match.
func captures(pattern *regexp.Regexp, text string) (found []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func prose(page string) string { return fencedBlock.ReplaceAllString(page, "") }

// rowsUnder returns the cells of the tables in a section, without their heads.
func rowsUnder(t *testing.T, page, heading string) (rows [][]string) {
	t.Helper()
	_, section, _ := strings.Cut(read(t, page), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for line := range strings.Lines(section) {
		if strings.HasPrefix(line, "|---") {
			rows = rows[:len(rows)-1]
		} else if strings.HasPrefix(line, "|") {
			rows = append(rows, strings.Split(line[1:], "|"))
		}
	}
	if len(rows) == 0 {
		t.Fatalf("%s has no table under %q", page, heading)
	}
	return rows
}

// namesIn returns the code spans in some columns of rows.
func namesIn(rows [][]string, columns ...int) (names []string) {
	for _, row := range rows {
		for _, column := range columns {
			names = append(names, captures(codeSpan, row[column])...)
		}
	}
	return names
}

func wantListed(t *testing.T, page string, listed, actual []string) {
	t.Helper()
	for _, name := range actual {
		if !slices.Contains(listed, name) {
			t.Errorf("%s lacks %s", page, name)
		}
	}
	for _, name := range listed {
		if !slices.Contains(actual, name) {
			t.Errorf("%s lists %s, which it should not", page, name)
		}
	}
}
