package toolname_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/agent-reach/reach/registry/toolname"
)

// The vectors were made by the Python in docs/descriptions.md.
func TestVectors(t *testing.T) {
	data, err := os.ReadFile("testdata/vectors.json")
	if err != nil {
		t.Fatal(err)
	}
	var vectors []struct{ Service, Operation, Name string }
	if err := json.Unmarshal(data, &vectors, json.MatchCaseInsensitiveNames(true)); err != nil || len(vectors) == 0 {
		t.Fatalf("%d vectors, %v", len(vectors), err)
	}
	seen := make(map[string]bool)
	for _, v := range vectors {
		if got := toolname.Of(v.Service, v.Operation); got != v.Name || seen[got] {
			t.Errorf("%+v: got %s, seen before: %t", v, got, seen[got])
		}
		seen[v.Name] = true
	}
}

func TestNamesAreValidAndDistinct(t *testing.T) {
	valid := regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	owners := make(map[string][2]string)
	part := rapid.OneOf(rapid.StringMatching(`[ab_.]{1,4}`), rapid.StringMatching(`a{28,70}[ab_库]`), rapid.StringN(1, 40, -1))
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			pair := [2]string{part.Draw(t, "service"), part.Draw(t, "operation")}
			name := toolname.Of(pair[0], pair[1])
			if owner, taken := owners[name]; taken && owner != pair || !valid.MatchString(name) {
				t.Fatalf("%q is the name of %q and of %q", name, pair, owner)
			}
			owners[name] = pair
			if operation, ok := toolname.Operation(pair[0], name); ok != (name == pair[0]+"__"+pair[1]) || ok && operation != pair[1] {
				t.Fatalf("%q reads back as %q, %t", name, operation, ok)
			}
		}
	})
}
