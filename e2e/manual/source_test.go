package manual_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"strconv"
	"strings"
	"testing"
)

// stringsDeclared returns the string literals within those declarations of a package that wanted selects.
func stringsDeclared(t *testing.T, dir string, wanted func(ast.Node) bool) (literals []string) {
	t.Helper()
	for _, name := range filesEnding(t, ".go") {
		if path.Dir(name) != dir || strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, read(t, name), parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if wanted(node) {
				literals = append(literals, stringsWithin(node)...)
			}
		}
	}
	if len(literals) == 0 {
		t.Fatalf("%s no longer has the declaration that this test reads", dir)
	}
	return literals
}

func stringsWithin(declaration ast.Node) (literals []string) {
	for node := range ast.Preorder(declaration) {
		if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			if text, err := strconv.Unquote(literal.Value); err == nil && text != "" {
				literals = append(literals, text)
			}
		}
	}
	return literals
}

// namedFrom selects the constants, variables and functions whose names have a prefix.
func namedFrom(prefix string) func(ast.Node) bool {
	return func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.ValueSpec:
			return strings.HasPrefix(node.Names[0].Name, prefix)
		case *ast.FuncDecl:
			return strings.HasPrefix(node.Name.Name, prefix)
		}
		return false
	}
}

// ofType selects the constants and variables that are declared with a type.
func ofType(name string) func(ast.Node) bool {
	return func(node ast.Node) bool {
		value, ok := node.(*ast.ValueSpec)
		if !ok {
			return false
		}
		declared, ok := value.Type.(*ast.Ident)
		return ok && declared.Name == name
	}
}
