package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/agent-reach/reach/"

// within reports whether a package is one of the trees or lies below it.
func within(pkg string, trees ...string) bool {
	pkg = strings.TrimPrefix(pkg, module)
	return slices.ContainsFunc(trees, func(tree string) bool { return pkg == tree || strings.HasPrefix(pkg, tree+"/") })
}

// TestImportRules holds the layering, through indirect imports too.
func TestImportRules(t *testing.T) {
	t.Parallel()
	ours := func(pkg string) bool { return strings.HasPrefix(pkg, module) }
	rules := []struct {
		name    string
		trees   []string
		forbids func(dependency string) bool
	}{
		{"wire imports nothing of ours", []string{"transport/wire"}, ours},
		{"registry imports only wire", []string{"registry"}, func(d string) bool {
			return ours(d) && !within(d, "registry", "transport/wire")
		}},
		{"router knows no cluster, federation or transport", []string{"router"}, func(d string) bool {
			return within(d, "cluster", "federation", "transport") && !within(d, "transport/wire")
		}},
		{"transport knows no router or registry", []string{"transport"}, func(d string) bool {
			return within(d, "router", "registry")
		}},
		{"clients link no Raft, memberlist, QUIC or jq", []string{"sdk", "cmd/reachlet", "internal/reachlet"}, func(d string) bool {
			return within(d, "github.com/hashicorp/raft", "github.com/hashicorp/memberlist", "github.com/quic-go", "github.com/itchyny/gojq")
		}},
		{"clients link no OpenTelemetry", []string{"sdk", "cmd/reachlet", "internal/reachlet"}, func(d string) bool {
			return within(d, "go.opentelemetry.io", "google.golang.org/grpc")
		}},
	}
	listing, err := exec.Command("go", "list", "-e", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	for _, rule := range rules {
		checked := 0
		for line := range strings.Lines(string(listing)) {
			pkg, dependencies, _ := strings.Cut(line, " ")
			if !within(pkg, rule.trees...) {
				continue
			}
			checked++
			for dependency := range strings.FieldsSeq(dependencies) {
				if rule.forbids(dependency) {
					t.Errorf("%s, but %s depends on %s", rule.name, pkg, dependency)
				}
			}
		}
		if checked == 0 {
			t.Errorf("the rule %q covers no package", rule.name)
		}
	}
}
