package schema

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
)

const (
	// maxSpelled bounds the names that might all have to be compared.
	maxSpelled = 48
	// initials is how many first letters are told apart.
	initials  = 32
	headBytes = 8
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

// spellings are sorted by their initial. Those with initial i begin at starts[i].
type spellings struct {
	all    []spelling
	starts [initials + 1]uint8
}

func spellingsOf(properties map[string]property) (known spellings) {
	if len(properties) > maxSpelled {
		return known
	}
	for name, p := range properties {
		if !strings.ContainsAny(name, `"\`) {
			s := spelling{text: name + `":`, property: p}
			var head [headBytes]byte
			filled := copy(head[:], s.text)
			s.head, s.mask = binary.LittleEndian.Uint64(head[:]), 1<<(8*filled)-1
			known.all = append(known.all, s)
			for later := s.head%initials + 1; later <= initials; later++ {
				known.starts[later]++
			}
		}
	}
	slices.SortFunc(known.all, func(a, b spelling) int { return cmp.Compare(a.head%initials, b.head%initials) })
	return known
}

// find returns the spelling that rest begins with, after its opening quote. It may miss one.
func (known *spellings) find(rest []byte) *spelling {
	if len(rest) < headBytes {
		return nil
	}
	head := binary.LittleEndian.Uint64(rest)
	for i := known.starts[head%initials]; i < known.starts[head%initials+1]; i++ {
		s := &known.all[i]
		if head&s.mask == s.head && (len(s.text) <= headBytes || len(s.text) <= len(rest) && string(rest[:len(s.text)]) == s.text) {
			return s
		}
	}
	return nil
}
