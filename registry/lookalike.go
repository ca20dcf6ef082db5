package registry

import (
	"strings"
	"unicode"

	"github.com/agent-reach/reach/transport/wire"
)

// CaseClash refuses a service whose name differs from other's only in case.
func CaseClash(service, other string) *wire.Error {
	return Invalid("/service", "%q differs from the service %q only in case; write it the same, or choose another name", service, other)
}

// lookalike returns the service whose name is prefix and then rest in any case, or "".
// It follows only the prefixes that some name has, so its cost does not grow with the catalog.
func (v *View) lookalike(prefix string, rest []rune) string {
	var next string
	for next = range v.services.entries(prefix) {
		break
	}
	switch {
	case len(rest) == 0 && next == prefix:
		return next
	case len(rest) == 0 || !strings.HasPrefix(next, prefix):
		return ""
	}
	for r := rest[0]; ; {
		if found := v.lookalike(prefix+string(r), rest[1:]); found != "" {
			return found
		}
		if r = unicode.SimpleFold(r); r == rest[0] {
			return ""
		}
	}
}
