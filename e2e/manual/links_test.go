package manual_test

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// links returns the targets of a page's links and images within the repository.
func links(page string) []string {
	return slices.DeleteFunc(captures(link, codeSpan.ReplaceAllString(prose(page), "")), func(target string) bool {
		return strings.Contains(target, ":")
	})
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) (names []string) {
	seen := map[string]int{}
	for _, title := range captures(heading, prose(page)) {
		name := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
		if seen[name]++; seen[name] > 1 {
			name = fmt.Sprintf("%s-%d", name, seen[name]-1)
		}
		names = append(names, name)
	}
	return names
}

// resolve returns the file and the anchor that a link on a page leads to.
func resolve(page, target string) (file, anchor string) {
	if file, anchor, _ = strings.Cut(target, "#"); file == "" {
		return page, anchor
	}
	return path.Join(path.Dir(page), file), anchor
}

func TestEveryLinkResolves(t *testing.T) {
	for _, page := range filesEnding(t, ".md") {
		for _, target := range links(read(t, page)) {
			if file, anchor := resolve(page, target); !exists(file) {
				t.Errorf("%s links to %s, which does not exist", page, target)
			} else if anchor != "" && !slices.Contains(anchors(read(t, file)), anchor) {
				t.Errorf("%s links to %s, but %s has no such heading", page, target, file)
			}
		}
	}
}
