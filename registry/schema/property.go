package schema

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"
)

const (
	// maxSpelled is how many names are compared one by one before a map is quicker.
	maxSpelled = 24
	headBytes  = 8
)

type property struct {
	node *node
	// bit is its place in required, or zero.
	bit uint64
}

// spelling is a property as nearly all JSON writes it: without escapes, and with the colon right after it.
// Comparing that spares the search for a name's end, and its hash.
type spelling struct {
	// head is the start of text as a word, and mask covers as much of it as text fills.
	head, mask uint64
	text       string
	property
}

func spellingsOf(properties map[string]property) (spellings []spelling) {
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if len(properties) > maxSpelled || strings.ContainsAny(name, `"\`) {
			continue
		}
		s := spelling{text: name + `":`, property: properties[name]}
		var head [headBytes]byte
		filled := copy(head[:], s.text)
		s.head, s.mask = binary.LittleEndian.Uint64(head[:]), 1<<(8*filled)-1
		spellings = append(spellings, s)
	}
	return spellings
}

// spelled finds the property that rest begins with, after its opening quote. It may miss one.
func (n *node) spelled(rest []byte) *spelling {
	if len(rest) < headBytes {
		return nil
	}
	head := binary.LittleEndian.Uint64(rest)
	for i := range n.spellings {
		s := &n.spellings[i]
		if head&s.mask == s.head && (len(s.text) <= headBytes || len(s.text) <= len(rest) && string(rest[:len(s.text)]) == s.text) {
			return s
		}
	}
	return nil
}
