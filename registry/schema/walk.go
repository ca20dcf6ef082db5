package schema

import (
	"unicode/utf8"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	// rereads bounds how often allOf and anyOf may send the walk over the same bytes.
	rereads      = 16
	spareBytes   = 4096
	maxWalkDepth = 1024
)

// walk checks valid JSON against nodes in one pass, where it lies. True means
// that the value fits. False means nothing: the library decides.
type walk struct {
	data  []byte
	at    int
	fuel  int
	depth int
}

func (n *node) accepts(value []byte) bool {
	w := walk{data: value, fuel: spareBytes + rereads*len(value)}
	return w.value(n)
}

// value passes the next value if it fits n.
func (w *walk) value(n *node) bool {
	switch {
	case n == nil:
		return len(w.skip()) > 0
	case !n.combines:
		return w.fitsOwn(n)
	case w.depth == maxWalkDepth:
		return false
	}
	w.depth++
	fits := w.fitsAll(n)
	w.depth--
	return fits
}

// fitsAll reads the value once for each part of n that has something to say about it.
func (w *walk) fitsAll(n *node) bool {
	start := w.at
	for i, part := range n.allOf {
		if i > 0 && !w.rewind(start) || !w.value(part) {
			return false
		}
	}
	if len(n.anyOf) > 0 && !w.fitsAny(n.anyOf, start) {
		return false
	}
	return n.delegates || (w.at == start || w.rewind(start)) && w.fitsOwn(n)
}

func (w *walk) fitsAny(alternatives []*node, start int) bool {
	for _, part := range alternatives {
		if !w.rewind(start) {
			break
		}
		if w.value(part) {
			return true
		}
	}
	return false
}

func (w *walk) rewind(to int) bool {
	w.fuel -= w.at - to + 1
	w.at = to
	return w.fuel > 0
}

func (w *walk) fitsOwn(n *node) bool {
	switch w.peek() {
	case '{':
		return n.types&objectType != 0 && w.object(n)
	case '[':
		return n.types&arrayType != 0 && w.array(n)
	case '"':
		size := wire.TextSize(w.data[w.at:])
		w.at += size
		return n.types&stringType != 0 && size > 0 && (n.fitsUnread(size) || n.fitsText(w.data[w.at-size:w.at]))
	}
	token, kind := w.token()
	return n.types&kind != 0 && (n.literals == nil || n.literals[string(token)]) &&
		(kind&(integerType|fractionType) == 0 || n.withinBounds(token))
}

// fitsUnread reports whether any string of this size fits, quotes included.
func (n *node) fitsUnread(size int) bool {
	// A character takes from 1 to 12 bytes.
	return size-2 <= n.characters.most && (size+9)/12 >= n.characters.least && n.texts == nil && n.pattern == nil
}

func (n *node) fitsText(quoted []byte) bool {
	text := wire.Text(quoted)
	return n.characters.holds(utf8.RuneCount(text)) && (n.texts == nil || n.texts[string(text)]) && (n.pattern == nil || n.pattern.Match(text))
}

func (w *walk) object(n *node) bool {
	w.at++
	var seen uint64
	count := 0
	for ; w.peek() == '"'; w.take(',') {
		p, ok := w.name(n)
		if !ok || !w.value(p.node) {
			return false
		}
		seen |= p.bit
		count++
	}
	return w.take('}') && seen == n.required && n.members.holds(count)
}

// name passes a member's name and its colon.
func (w *walk) name(n *node) (p property, ok bool) {
	if s := n.spelled(w.data[w.at+1:]); s != nil {
		w.at += 1 + len(s.text)
		return s.property, true
	}
	p, declared := n.properties[string(wire.Text(w.skip()))]
	if !declared {
		p.node = n.additional
	}
	return p, w.take(':')
}

func (w *walk) array(n *node) bool {
	w.at++
	count := 0
	for ; !w.take(']'); w.take(',') {
		if !w.value(n.items) {
			return false
		}
		count++
	}
	return n.elements.holds(count)
}

// skip passes any value, and returns it.
func (w *walk) skip() []byte {
	w.peek()
	rest := w.data[w.at:]
	size := wire.ValueSize(rest)
	w.at += size
	return rest[:size]
}

// peek returns the next byte that is not white space, or zero at the end.
func (w *walk) peek() byte {
	for ; uint(w.at) < uint(len(w.data)); w.at++ {
		if c := w.data[w.at]; c > ' ' {
			return c
		}
	}
	return 0
}

func (w *walk) take(c byte) bool {
	if w.peek() != c {
		return false
	}
	w.at++
	return true
}

// token passes a number, a boolean or null. 1.0 counts as a fraction, which errs towards the library.
func (w *walk) token() (token []byte, kind typeSet) {
	rest, size := w.data[w.at:], 0
	kind = integerType
	for _, c := range rest {
		if c <= ' ' || c == ',' || c == '}' || c == ']' {
			break
		}
		if size++; c == '.' || c > '9' {
			kind = fractionType
		}
	}
	w.at += size
	switch {
	case size == 0:
		kind = 0
	case rest[0] == 'n':
		kind = nullType
	case rest[0] == 't' || rest[0] == 'f':
		kind = booleanType
	}
	return rest[:size], kind
}
