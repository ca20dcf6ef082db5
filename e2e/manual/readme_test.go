package manual_test

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	english = "README.md"
	chinese = "README.zh-CN.md"
)

func TestReadmeLinksEveryPage(t *testing.T) {
	linked := links(read(t, english))
	for _, page := range filesEnding(t, ".md") {
		if path.Dir(page) == "docs" && !slices.Contains(linked, page) {
			t.Errorf("%s does not link to %s", english, page)
		}
	}
}

// commands returns the lines of a page's code blocks, without their comments.
func commands(page string) (lines []string) {
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(block[2]) {
			command, _, _ := strings.Cut(line, " # ")
			lines = append(lines, strings.TrimSpace(command))
		}
	}
	return lines
}

func TestBothReadmesHaveTheSameCommands(t *testing.T) {
	want, got := commands(read(t, english)), commands(read(t, chinese))
	if len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("%s has %q, but %s has %q", english, want, chinese, got)
	}
}

func TestBothReadmesHaveTheSameLinks(t *testing.T) {
	// Each links to the other, and neither to itself.
	wantListed(t, chinese, append(links(read(t, chinese)), chinese), append(links(read(t, english)), english))
}

func TestBothReadmesHaveTheSameFigures(t *testing.T) {
	number := regexp.MustCompile(`\d+(?:[.,]\d+)*`)
	figures := func(page, heading string) (numbers []string) {
		for _, row := range rowsUnder(t, page, heading) {
			numbers = append(numbers, slices.Sorted(slices.Values(number.FindAllString(strings.Join(row[1:], " "), -1)))...)
		}
		return numbers
	}
	if want, got := figures(english, "Figures"), figures(chinese, "实测数据"); !slices.Equal(got, want) {
		t.Errorf("%s has %q, but %s has %q", english, want, chinese, got)
	}
}
