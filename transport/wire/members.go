package wire

import (
	"iter"

	"github.com/go-json-experiment/json/jsontext"
)

// Member is an object's member, as [Members] yields it.
type Member struct {
	Name  []byte
	Value jsontext.Value
}

// Members yields the unquoted names and raw values of a valid JSON object, as
// slices of it. Any other value has none.
func Members(object jsontext.Value) iter.Seq2[[]byte, jsontext.Value] {
	return func(yield func([]byte, jsontext.Value) bool) {
		for rest := inside(object, '{'); ; {
			var name, value jsontext.Value
			name, rest = cutValue(rest)
			if value, rest = cutValue(rest); len(value) == 0 || !yield(unquote(name), value) {
				return
			}
		}
	}
}

// Elements is [Members] for an array.
func Elements(array jsontext.Value) iter.Seq[jsontext.Value] {
	return func(yield func(jsontext.Value) bool) {
		for rest := inside(array, '['); ; {
			var element jsontext.Value
			if element, rest = cutValue(rest); len(element) == 0 || !yield(element) {
				return
			}
		}
	}
}

// Text returns the content of a valid JSON string, and nothing for any other
// value. It allocates only if there are escapes.
func Text(value jsontext.Value) []byte { return unquote(value) }

// inside returns what follows value's opening bracket, if it has that one.
func inside(value []byte, bracket byte) []byte {
	if value = skipSeparators(value); len(value) == 0 || value[0] != bracket {
		return nil
	}
	return value[1:]
}

// cutValue splits off the next name or value. It is empty at a closing bracket.
func cutValue(text []byte) (value, rest []byte) {
	text = skipSeparators(text)
	size := ValueSize(text)
	return text[:size:size], text[size:]
}

func skipSeparators(text []byte) []byte {
	for len(text) > 0 && (text[0] <= ' ' || text[0] == ',' || text[0] == ':') {
		text = text[1:]
	}
	return text
}
