// Package toolname names an operation for protocols that give a tool one short
// ASCII name, such as MCP and function calling.
package toolname

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"strings"
)

const (
	maxLength = 64
	separator = "__"
	// digestMark occurs in no plain name, so the two forms cannot meet.
	digestMark   = "___"
	digestLength = 16
)

// Of returns the tool name of an operation, spelt as its definition spells it.
// The name matches ^[a-zA-Z0-9_-]{1,64}$ and depends on nothing but the pair.
// It is SERVICE__OPERATION where no other pair could give that, and otherwise
// as much of that as fits, followed by 80 bits of a digest of the pair.
func Of(service, operation string) string {
	name := service + separator + operation
	if len(name) <= maxLength && isPlain(service) && isPlain(operation) {
		return name
	}
	name = strings.Map(allowed, name)
	name = name[:min(len(name), maxLength-len(digestMark)-digestLength)]
	digest := sha256.Sum256(fmt.Appendf(nil, "%d:%s%s", len(service), service, operation))
	return name + digestMark + strings.ToLower(base32.StdEncoding.EncodeToString(digest[:])[:digestLength])
}

// Operation undoes [Of] for a plain name. A name that ends in a digest can
// only be looked up among the names of known operations.
func Operation(service, name string) (operation string, ok bool) {
	operation, ok = strings.CutPrefix(name, service+separator)
	if !ok || Of(service, operation) != name {
		return "", false
	}
	return operation, true
}

func isPlain(part string) bool {
	return part != "" && !strings.Contains("_"+part+"_", separator) && strings.Map(allowed, part) == part
}

func allowed(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
		return r
	}
	return '_'
}
