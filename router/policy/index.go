package policy

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	// keyBytes is how much of a value the index looks at.
	keyBytes = 96
	// maxCopies bounds the places that a rule with several lists is put in.
	maxCopies = 64
	// endOfValue closes a whole value, which makes equality a test of a prefix too.
	endOfValue = "\x00"
)

// node is an index of rules: a tree that narrows them by one field after
// another. It ignores case and the middle of patterns, so it may yield a rule
// that does not match, but never leaves out one that does.
type node struct {
	// rules have nothing more to be narrowed by.
	rules    []int32
	branches []branch
}

// axis is a way to make a key from a call.
type axis struct {
	field field
	// backwards reads the value from its end, and home reads the caller's region.
	backwards, home bool
}

type branch struct {
	axis
	keys trie
}

// step is a part of a rule's way down the index: a call's key must start with one of these.
type step struct {
	axis
	prefixes []string
}

// steps returns the rule's way down, by its caller and operation alone if subject is set.
func (r *rule) steps(subject bool) (steps []step) {
	copies := 1
	add := func(c *condition, a axis) {
		prefixes := c.prefixes(a)
		if n := len(prefixes); n == 1 || n > 1 && (copies == 1 || copies*n <= maxCopies) {
			steps, copies = append(steps, step{a, prefixes}), copies*n
		}
	}
	for i := range r.conditions {
		if c := &r.conditions[i]; c.operator == wire.OpIs && (c.field.isSubject() || !subject && c.field <= fieldTraceID) {
			add(c, axis{field: c.field})
			if slices.ContainsFunc(c.values, func(o operand) bool { return strings.Contains(o.pattern, "*") }) {
				add(c, axis{field: c.field, backwards: true})
			}
			if c.field == fieldFrom {
				add(c, axis{field: c.field, home: true})
			}
		}
	}
	return steps
}

// prefixes returns nil if some value says nothing about this axis.
func (c *condition) prefixes(a axis) (prefixes []string) {
	for _, o := range c.values {
		pattern := o.pattern
		if a.home {
			pattern = o.home
		}
		prefix, _, _ := strings.Cut(string(appendKey(nil, pattern, a.backwards)), "*")
		if prefix == "" || pattern == "" {
			return nil
		}
		prefixes = append(prefixes, prefix)
	}
	slices.Sort(prefixes)
	return slices.Compact(prefixes)
}

func appendKey(key []byte, text string, backwards bool) []byte {
	for text != "" && len(key) < keyBytes {
		if !backwards && text[0] < utf8.RuneSelf {
			key, text = append(key, lowerASCII(text[0])), text[1:]
			continue
		}
		r, size := utf8.DecodeRuneInString(text)
		if backwards {
			r, size = utf8.DecodeLastRuneInString(text)
			text = text[:len(text)-size]
		} else {
			text = text[size:]
		}
		key = utf8.AppendRune(key, foldRune(r))
	}
	if len(key) < keyBytes {
		key = append(key, endOfValue...)
	}
	return key
}

func (n *node) insert(rule int32, steps []step) {
	if len(steps) == 0 {
		n.rules = append(n.rules, rule)
		return
	}
	i := slices.IndexFunc(n.branches, func(b branch) bool { return b.axis == steps[0].axis })
	if i < 0 {
		i, n.branches = len(n.branches), append(n.branches, branch{axis: steps[0].axis})
	}
	for _, prefix := range steps[0].prefixes {
		n.branches[i].keys.at(prefix).insert(rule, steps[1:])
	}
}

// candidates appends to room the rules that may match, each once and in order.
func (n *node) candidates(r *Request, room []int32) []int32 {
	found := n.collect(r, room)
	if len(found) < 2 {
		return found
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// collect descends to the node of every prefix of the call's keys. It is one
// function because mutual recursion would move found to the heap.
func (n *node) collect(r *Request, found []int32) []int32 {
	found = append(found, n.rules...)
	var room [keyBytes + utf8.UTFMax]byte
	for i := range n.branches {
		b := &n.branches[i]
		texts, count := [2]string{r.text(b.field), r.OwnIntent}, 1
		if b.home {
			texts[0] = r.Caller.Region
		} else if b.field == fieldIntent && r.OwnIntent != "" {
			count = 2
		}
		for _, text := range texts[:count] {
			key := appendKey(room[:0], text, b.backwards)
			for t := b.keys.child(key); t != nil; t = t.child(key) {
				if key = key[len(t.label):]; t.node != nil {
					found = t.node.collect(r, found)
				}
			}
		}
	}
	return found
}
