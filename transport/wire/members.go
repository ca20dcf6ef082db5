package wire

import (
	"iter"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// Members yields the unquoted names and raw values of a valid JSON object, as
// slices of it. Any other value has none.
func Members(object jsontext.Value) iter.Seq2[[]byte, jsontext.Value] {
	return func(yield func([]byte, jsontext.Value) bool) {
		s := scanners.Get().(*scanner)
		defer s.release()
		yielded := 0
		// If the quick reading gives up, the other takes over where it stopped.
		for _, mode := range [...]strictness{quick, lenient} {
			if s.reset(object, mode); s.peek() != '{' || !s.beginObject() {
				return
			}
			seen := 0
			for name, ok := s.member(); ok; name, ok = s.member() {
				value := s.value()
				if seen++; value == nil || seen <= yielded {
					continue
				}
				if yielded++; !yield(name, value) {
					return
				}
			}
			if s.finish() == nil {
				return
			}
		}
	}
}

// Text returns the content of a valid JSON string, and nothing for any other
// value. It allocates only if there are escapes.
func Text(value jsontext.Value) []byte { return unquote(value) }

func (s *scanner) release() {
	if s.mode != quick {
		s.reset(nil, s.mode)
	}
	s.reset(nil, quick)
	scanners.Put(s)
}
