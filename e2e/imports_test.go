package e2e

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os/exec"
	"path/filepath"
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

// TestEveryPackageSaysWhatItIsFor reads the files itself, so that no build tag hides a package.
func TestEveryPackageSaysWhatItIsFor(t *testing.T) {
	t.Parallel()
	described := map[string]bool{}
	check(t, filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != ".." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			return fs.SkipDir
		case filepath.Ext(path) != ".go":
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.PackageClauseOnly|parser.ParseComments)
		if err != nil {
			return err
		}
		dir, name, comment := filepath.Dir(path), file.Name.Name, file.Doc.Text()
		described[dir] = described[dir] || strings.HasPrefix(comment, "Package "+name+" ") || name == "main" && comment != ""
		return nil
	}))
	if !described[filepath.Join("..", "transport", "wire")] {
		t.Error("the search has missed transport/wire")
	}
	for dir, has := range described {
		if !has {
			t.Errorf(`%s needs a comment that starts "Package NAME" and says what it is for`, dir)
		}
	}
}
