package policy

import "strings"

// trie is a radix tree from prefixes to nodes of the index.
type trie struct {
	label string
	node  *node
	// initials holds the first byte of each child's label.
	initials string
	children []trie
}

// child returns the child whose label key starts with, or nil.
func (t *trie) child(key []byte) *trie {
	if len(key) == 0 {
		return nil
	}
	i := strings.IndexByte(t.initials, key[0])
	if i < 0 {
		return nil
	}
	child := &t.children[i]
	if n := len(child.label); n > 1 && (len(key) < n || string(key[:n]) != child.label) {
		return nil
	}
	return child
}

// at returns the node of a prefix, which it makes if need be.
func (t *trie) at(prefix string) *node {
	for prefix != "" {
		i := strings.IndexByte(t.initials, prefix[0])
		if i < 0 {
			i, t.initials, t.children = len(t.children), t.initials+prefix[:1], append(t.children, trie{label: prefix})
		}
		t = &t.children[i]
		shared := 0
		for shared < min(len(prefix), len(t.label)) && prefix[shared] == t.label[shared] {
			shared++
		}
		if shared < len(t.label) {
			tail := *t
			tail.label = t.label[shared:]
			*t = trie{label: t.label[:shared], initials: tail.label[:1], children: []trie{tail}}
		}
		prefix = prefix[shared:]
	}
	if t.node == nil {
		t.node = new(node)
	}
	return t.node
}
