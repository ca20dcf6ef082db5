package adapter

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxFields    = 500
	maxPathNames = 32
)

// path names a member, from the outermost object inwards.
type path []string

func (p path) String() string { return clip(strings.Join(p, ".")) }

// overlaps reports whether one of the paths is the other, or lies within it.
func (p path) overlaps(other path, same func(a, b string) bool) bool {
	shared := min(len(p), len(other))
	return slices.EqualFunc(p[:shared], other[:shared], same)
}

type move struct{ from, to path }

// fieldMap is a set of moves, in the order of their sources.
type fieldMap []move

func compileFields(fields map[string]string) (fieldMap, error) {
	if len(fields) > maxFields {
		return nil, fmt.Errorf("fields has more than %d entries; use jq", maxFields)
	}
	var moves fieldMap
	for _, source := range slices.Sorted(maps.Keys(fields)) {
		m := move{strings.Split(source, "."), strings.Split(fields[source], ".")}
		for _, p := range []path{m.from, m.to} {
			if slices.Contains(p, "") || len(p) > maxPathNames {
				return nil, fmt.Errorf("fields: %q to %q: a path is 1 to %d names joined by dots, such as customer.id", m.from, m.to, maxPathNames)
			}
		}
		for _, other := range moves {
			if err := conflict(other, m); err != nil {
				return nil, err
			}
		}
		moves = append(moves, m)
	}
	return moves, nil
}

func conflict(a, b move) error {
	if a.from.overlaps(b.from, func(a, b string) bool { return a == b }) {
		return fmt.Errorf("fields: %q lies within %q, which moves too; keep one of them, or use jq", b.from, a.from)
	}
	if a.to.overlaps(b.to, strings.EqualFold) {
		return fmt.Errorf("fields: the targets of %q and %q collide (%q and %q); give each its own", a.from, b.from, a.to, b.to)
	}
	for i := 0; strings.EqualFold(a.to[i], b.to[i]); i++ {
		if a.to[i] != b.to[i] {
			return fmt.Errorf("fields: the targets %q and %q spell one parent in two ways; choose one", a.to, b.to)
		}
	}
	return nil
}

// deepens reports whether a result can nest deeper than its input.
func (moves fieldMap) deepens() bool {
	return slices.ContainsFunc(moves, func(m move) bool { return len(m.to) > len(m.from) })
}

// apply takes out every source before it puts in any target, so moves never see each other.
func (moves fieldMap) apply(value jsontext.Value) (jsontext.Value, error) {
	root := member{value: value}
	if !root.open() {
		return value, nil
	}
	taken, changed := make([]jsontext.Value, len(moves)), false
	for i, m := range moves {
		taken[i] = root.take(m.from)
	}
	// Even with the source absent: the provider would read a value that no schema or rule has seen.
	for _, m := range moves {
		if root.holds(m.to) {
			return nil, fmt.Errorf("%q is already there, and the adapter fills it from %q; use only %[2]q", m.to, m.from)
		}
	}
	for i, m := range moves {
		if taken[i] == nil {
			continue
		}
		if changed = true; !root.put(m.to, taken[i]) {
			return nil, fmt.Errorf("%q cannot move to %q: a parent of that is already there, as no object or in another case", m.from, m.to)
		}
	}
	if !changed {
		return value, nil
	}
	return root.appendValue(make([]byte, 0, len(value)+32*len(moves))), nil
}
