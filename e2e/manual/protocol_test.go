package manual_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/agent-reach/reach/transport/wire"
)

const protocolPage = "docs/protocol.md"

// clientMethods leaves out those between hubs, which are no promise to users.
func clientMethods(t *testing.T) []string {
	return slices.DeleteFunc(stringsDeclared(t, "transport/wire", namedFrom("Method")), func(name string) bool {
		return !strings.HasPrefix(name, "reach.") || strings.HasPrefix(name, "reach.peer.")
	})
}

func TestProtocolIndexesEveryMethod(t *testing.T) {
	wantListed(t, protocolPage, namesIn(rowsUnder(t, protocolPage, "All methods"), 0), clientMethods(t))
}

func TestEachMethodIsDescribedWhereTheIndexSays(t *testing.T) {
	for _, row := range rowsUnder(t, protocolPage, "All methods") {
		targets := links(row[2])
		if len(targets) != 1 {
			t.Errorf("the row of%sneeds one link", row[0])
			continue
		}
		file, _ := resolve(protocolPage, targets[0])
		page, _, _ := strings.Cut(read(t, file), "\n## All methods\n")
		for _, method := range captures(codeSpan, row[0]) {
			if !regexp.MustCompile(regexp.QuoteMeta(method) + `\b`).MatchString(page) {
				t.Errorf("%s does not describe %s", file, method)
			}
		}
	}
}

func TestNoPageNamesAnUnknownMethod(t *testing.T) {
	methods := clientMethods(t)
	var groups []string
	for _, method := range methods {
		groups = append(groups, strings.Split(method, ".")[1])
	}
	mention := regexp.MustCompile(`\breach\.(?:` + strings.Join(groups, "|") + `)\.\w+`)
	for _, page := range filesEnding(t, ".md") {
		for _, method := range mention.FindAllString(read(t, page), -1) {
			if !slices.Contains(methods, method) {
				t.Errorf("%s names %s, which does not exist", page, method)
			}
		}
	}
}

func TestProtocolListsEveryReasonWithItsCode(t *testing.T) {
	rows := rowsUnder(t, protocolPage, "Errors")
	wantListed(t, protocolPage, namesIn(rows, 1), stringsDeclared(t, "transport/wire", ofType("Reason")))
	for _, row := range rows {
		for _, reason := range captures(codeSpan, row[1]) {
			if got, want := strings.TrimSpace(row[0]), strconv.Itoa(wire.Reason(reason).Status()); got != want {
				t.Errorf("the code of %s is %s, not %s", reason, want, got)
			}
		}
	}
}
