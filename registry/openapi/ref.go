package openapi

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// maxHops bounds a chain of references that have nothing between them.
const maxHops = 64

// target names a schema by its $id, or by an anchor within a resource.
type target struct {
	within *node
	name   string
}

// resolve finds what a $ref's value points at, in the value that it was parsed from.
func resolve(ref *node) (*node, error) {
	address, fragment, _ := strings.Cut(ref.string(), "#")
	if unescaped, err := url.PathUnescape(fragment); err == nil {
		fragment = unescaped
	}
	root := ref
	for root.parent != nil {
		root = root.parent
	}
	if address != "" {
		resource := root.lookUp(target{name: absolute(ref, address)})
		if resource == nil {
			return nil, ref.invalid("%.200q is outside this document, and a $ref never reads a file or the network; copy its target in", ref.string())
		}
		if found := root.find(resource, fragment); found != nil {
			return found, nil
		}
	}
	for scope := ref.parent; scope != nil && address == "" && ref.is('"'); scope = scope.parent {
		if scope == root || idOf(scope) != "" {
			if found := root.find(scope, fragment); found != nil {
				return found, nil
			}
		}
	}
	return nil, ref.invalid("the $ref %.200s points at nothing; correct it or add its target", ref.json())
}

// idOf is the address that a schema gives itself. In older drafts, an $id of #name is an anchor.
func idOf(schema *node) string {
	id, _, _ := strings.Cut(schema.get("$id").string(), "#")
	return id
}

// absolute reads an address against the $id of each schema around n.
func absolute(n *node, address string) string {
	for scope := n.parent; scope != nil; scope = scope.parent {
		if base, err := url.Parse(idOf(scope)); err == nil && idOf(scope) != "" {
			if joined, err := base.Parse(address); err == nil {
				address = joined.String()
			}
		}
	}
	return address
}

func (n *node) find(resource *node, fragment string) *node {
	if fragment != "" && fragment[0] != '/' {
		return n.lookUp(target{resource, fragment})
	}
	for token := range jsontext.Pointer(fragment).Tokens() {
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(resource.elements()) {
			resource = resource.items[i]
		} else {
			resource = resource.get(token)
		}
	}
	return resource
}

func (n *node) lookUp(wanted target) *node {
	if n.targets == nil {
		n.targets = make(map[target]*node)
		n.noteTargets(n, n.targets)
	}
	return n.targets[wanted]
}

func (n *node) noteTargets(resource *node, targets map[target]*node) {
	if id := idOf(n); id != "" {
		resource, targets[target{name: absolute(n, id)}] = n, n
	}
	_, older, _ := strings.Cut(n.get("$id").string(), "#")
	if anchor := cmp.Or(n.get("$anchor").string(), n.get("$dynamicAnchor").string(), older); anchor != "" {
		targets[target{resource, anchor}] = n
	}
	for _, item := range n.items {
		item.noteTargets(resource, targets)
	}
}

// dereference replaces a reference by its target, such as a shared parameter or response.
func dereference(n *node) (*node, error) { return followUntil(n, func(*node) bool { return false }) }

// follow is [dereference] for a schema, which stays as it is if it adds constraints to its $ref.
func follow(schema *node) (*node, error) { return followUntil(schema, constrains) }

func followUntil(n *node, stop func(*node) bool) (*node, error) {
	for hops := 0; n.get("$ref") != nil && !stop(n); hops++ {
		if hops == maxHops {
			return nil, endless(n)
		}
		var err error
		if n, err = resolve(n.get("$ref")); err != nil {
			return nil, err
		}
	}
	return n, nil
}

func endless(n *node) error {
	return n.invalid("this $ref leads only to other $refs; make one of them a schema")
}
