package registry

import (
	"iter"
	"slices"

	"github.com/tidwall/btree"
)

// table is an ordered map that is never changed in place. A change copies
// only the nodes on one path. The zero table is empty.
type table[V any] struct{ tree *btree.Map[string, V] }

func (t table[V]) get(key string) (value V) {
	if t.tree != nil {
		value, _ = t.tree.Get(key)
	}
	return value
}

func (t table[V]) len() int {
	if t.tree == nil {
		return 0
	}
	return t.tree.Len()
}

func (t table[V]) entries(from string) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		if t.tree != nil {
			t.tree.Ascend(from, yield)
		}
	}
}

func (t table[V]) values(from string) iter.Seq[V] {
	return func(yield func(V) bool) {
		t.entries(from)(func(_ string, value V) bool { return yield(value) })
	}
}

// edit returns the table as change leaves it.
func (t table[V]) edit(change func(*btree.Map[string, V])) table[V] {
	tree := new(btree.Map[string, V])
	if t.tree != nil {
		tree = t.tree.Copy()
	}
	change(tree)
	return table[V]{tree}
}

func (t table[V]) with(key string, value V) table[V] {
	return t.edit(func(tree *btree.Map[string, V]) { tree.Set(key, value) })
}

func (t table[V]) without(key string) table[V] {
	return t.edit(func(tree *btree.Map[string, V]) { tree.Delete(key) })
}

// rekeyed returns an index in which value has the keys after instead of those before.
func (t table[V]) rekeyed(before, after []string, value V) table[V] {
	if slices.Equal(before, after) {
		return t
	}
	return t.edit(func(tree *btree.Map[string, V]) {
		for _, key := range before {
			tree.Delete(key)
		}
		for _, key := range after {
			tree.Set(key, value)
		}
	})
}
