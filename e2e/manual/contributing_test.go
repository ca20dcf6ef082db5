package manual_test

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const contributing = "CONTRIBUTING.md"

// A package more than two folders deep is a part of the one above it, and needs no line.
func TestMapOfTheCodeIsComplete(t *testing.T) {
	mapped := namesIn(rowsUnder(t, contributing, "Map of the code"), 0)
	var missing []string
	for _, file := range filesEnding(t, ".go") {
		dir := path.Dir(file)
		if parent := path.Dir(dir); slices.Contains([]string{"cmd", "deploy", "examples"}, parent) {
			dir = parent
		}
		if strings.Count(dir, "/") < 2 && !slices.Contains(mapped, dir) && !slices.Contains(missing, dir) {
			missing = append(missing, dir)
		}
	}
	if missing != nil {
		t.Errorf("the map in %s lacks %q", contributing, missing)
	}
}

func TestContributingNamesOnlyFilesThatExist(t *testing.T) {
	inTree := regexp.MustCompile(`^(cmd|cluster|deploy|e2e|examples|federation|internal|registry|router|sdk|transport)(/[\w./]+)?$`)
	for _, name := range captures(codeSpan, read(t, contributing)) {
		if inTree.MatchString(name) && !exists(name) {
			t.Errorf("%s names %s, which does not exist", contributing, name)
		}
	}
}
