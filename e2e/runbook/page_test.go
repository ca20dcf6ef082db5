package runbook_test

import (
	"regexp"
	"strings"
	"testing"
)

const page = "../../docs/runbook.md"

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	hubLoop    = regexp.MustCompile(`(?s)for hub in ([^;]+); do\n(.*?)done\n`)
)

// procedure returns the command lines under a heading, with its loops unrolled.
// The empty heading is the page's introduction.
func procedure(t *testing.T, heading string) (lines []string) {
	t.Helper()
	section := readFile(t, page)
	if heading != "" {
		_, section, _ = strings.Cut(section, "\n## "+heading+"\n")
	}
	section, _, _ = strings.Cut(section, "\n## ")
	for _, block := range shellBlock.FindAllStringSubmatch(section, -1) {
		for line := range strings.Lines(hubLoop.ReplaceAllStringFunc(block[1], unroll)) {
			if line = strings.TrimSpace(line); line != "" {
				lines = append(lines, strings.TrimSuffix(line, " || break"))
			}
		}
	}
	if len(lines) == 0 {
		t.Fatalf("the runbook has no commands under %q", heading)
	}
	return lines
}

func unroll(loop string) string {
	var unrolled strings.Builder
	parts := hubLoop.FindStringSubmatch(loop)
	for hub := range strings.FieldsSeq(parts[1]) {
		unrolled.WriteString(strings.ReplaceAll(parts[2], "$hub", hub))
	}
	return unrolled.String()
}

func TestEveryProcedureIsFollowed(t *testing.T) {
	tests := readFile(t, "hubs_test.go") + readFile(t, "regions_test.go") + readFile(t, "upgrade_outside_test.go")
	for _, section := range strings.Split(readFile(t, page), "\n## ")[1:] {
		heading, body, _ := strings.Cut(section, "\n")
		if shellBlock.MatchString(body) && !strings.Contains(tests, `follow("`+heading+`"`) {
			t.Errorf("no test follows %q", heading)
		}
	}
}
