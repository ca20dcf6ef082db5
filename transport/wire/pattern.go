package wire

import (
	"iter"
	"strings"
)

// Match reports whether name fits pattern, in which * stands for any text.
func Match(pattern, name string) bool {
	literal, pattern, wild := strings.Cut(pattern, "*")
	if !wild {
		return literal == name
	}
	name, ok := strings.CutPrefix(name, literal)
	for ok {
		if literal, pattern, wild = strings.Cut(pattern, "*"); !wild {
			return strings.HasSuffix(name, literal)
		}
		_, name, ok = strings.Cut(name, literal)
	}
	return false
}

// MatchAny reports whether name fits one of patterns.
func MatchAny(patterns []string, name string) bool {
	for _, pattern := range patterns {
		if Match(pattern, name) {
			return true
		}
	}
	return false
}

// ServicesIn yields each service that capability could name as
// SERVICE.OPERATION. Both parts may hold dots of their own.
func ServicesIn(capability string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i, c := range capability {
			if c == '.' && !yield(capability[:i]) {
				return
			}
		}
	}
}
