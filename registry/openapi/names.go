package openapi

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"

	"github.com/agent-reach/reach/transport/wire"
)

// maxStemBytes leaves room in an operation's name for what tells it from another.
const maxStemBytes = 190

// id is the operationId without what a name cannot hold.
func (r route) id() string {
	return strings.Join(strings.FieldsFunc(r.node.get("operationId").scalar(), func(c rune) bool {
		return unicode.IsSpace(c) || !unicode.IsPrint(c) || c == unicode.ReplacementChar || c == '*'
	}), "_")
}

func (r route) derivedName() string { return identifier(strings.ToLower(r.method) + "/" + r.path) }

func (r route) name() string { return cmp.Or(r.id(), r.derivedName()) }

// distinctNames names the routes whatever their order. Those that share an id add
// their method and path to it, and those that are still alike add a digest of them.
func distinctNames(routes []route) []string {
	ids, uses := make(map[string]int), make(map[string]int)
	for _, r := range routes {
		ids[wire.FoldOperation(r.id())]++
	}
	ownsID := func(r route) bool { return r.id() != "" && ids[wire.FoldOperation(r.id())] == 1 }
	names := make([]string, len(routes))
	for i, r := range routes {
		if names[i] = r.name(); r.id() != "" && !ownsID(r) {
			names[i] += "_" + r.derivedName()
		}
		uses[wire.FoldOperation(names[i])]++
	}
	for i, r := range routes {
		if name := names[i]; len(name) > maxStemBytes || uses[wire.FoldOperation(name)] > 1 && !ownsID(r) {
			digest := sha256.Sum256([]byte(r.method + " " + r.path))
			names[i] = fmt.Sprintf("%s_%x", strings.ToValidUTF8(name[:min(len(name), maxStemBytes)], ""), digest[:4])
		}
	}
	return names
}
