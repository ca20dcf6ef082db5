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
//
// Its methods take a position and return how far they have read, which keeps that in a register.
type walk struct {
	data  []byte
	fuel  int
	depth int
}

func (n *node) accepts(value []byte) bool {
	w := walk{data: value, fuel: spareBytes + rereads*len(value)}
	_, fits := w.value(n, 0)
	return fits
}

func (w *walk) value(n *node, at int) (end int, fits bool) {
	first, at := peek(w.data, at)
	switch {
	case n == nil:
		size := wire.ValueSize(w.data[at:])
		return at + size, size > 0
	case n.combines:
		return w.combination(n, at)
	case first == '"':
		size := wire.TextSize(w.data[at:])
		return at + size, n.types&stringType != 0 && size > 0 && (n.fitsUnread(size) || n.fitsText(w.data[at:at+size]))
	case first == '{' && n.types&objectType != 0:
		return w.object(n, at+1)
	case first == '[' && n.types&arrayType != 0:
		return w.array(n, at+1)
	case first == '{' || first == '[':
		return at, false
	}
	token, kind := tokenOf(w.data[at:])
	return at + len(token), n.types&kind != 0 && (n.literals == nil || n.literals[string(token)]) &&
		(n.bounds == nil || kind&(integerType|fractionType) == 0 || n.withinBounds(token))
}

// combination reads the value once for each part of n.
func (w *walk) combination(n *node, start int) (end int, fits bool) {
	if w.depth == maxWalkDepth {
		return start, false
	}
	w.depth++
	end, fits = start, true
	for i := 0; fits && i < len(n.allOf); i++ {
		end, fits = w.again(n.allOf[i], start, end)
	}
	if fits && len(n.anyOf) > 0 {
		fits = false
		for i := 0; !fits && i < len(n.anyOf); i++ {
			end, fits = w.again(n.anyOf[i], start, end)
		}
	}
	w.depth--
	return end, fits
}

// again goes back to start, and pays for what was read since.
func (w *walk) again(n *node, start, read int) (end int, fits bool) {
	if w.fuel -= read - start + 1; w.fuel <= 0 {
		return start, false
	}
	return w.value(n, start)
}

func (w *walk) object(n *node, at int) (end int, fits bool) {
	data := w.data
	var seen uint64
	count := 0
	c, at := peek(data, at)
	for ; c == '"'; count++ {
		var p property
		if s := n.spellings.find(data[at+1:]); s != nil {
			p, at = s.property, at+1+len(s.text)
		} else if p, at, fits = n.lookUp(data, at); !fits {
			return at, false
		}
		if at, fits = w.value(p.node, at); !fits {
			return at, false
		}
		seen |= p.bit
		if c, at = peek(data, at); c == ',' {
			c, at = peek(data, at+1)
		}
	}
	return at + 1, c == '}' && seen == n.required && n.members.holds(count)
}

// lookUp passes a member's name and its colon.
func (n *node) lookUp(data []byte, at int) (p property, next int, ok bool) {
	size := wire.TextSize(data[at:])
	p, declared := n.properties[string(wire.Text(data[at:at+size]))]
	if !declared {
		p.node = n.additional
	}
	c, at := peek(data, at+size)
	return p, at + 1, c == ':'
}

func (w *walk) array(n *node, at int) (end int, fits bool) {
	count := 0
	c, at := peek(w.data, at)
	for ; c != ']'; count++ {
		if at, fits = w.value(n.items, at); !fits {
			return at, false
		}
		if c, at = peek(w.data, at); c == ',' {
			at++
		}
	}
	return at + 1, n.elements.holds(count)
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

// peek finds the next byte that is not white space. It is zero at the end.
func peek(data []byte, at int) (c byte, found int) {
	for ; uint(at) < uint(len(data)); at++ {
		if c = data[at]; c > ' ' {
			return c, at
		}
	}
	return 0, at
}

// tokenOf reads a number, a boolean or null. 1.0 counts as a fraction, which errs towards the library.
func tokenOf(rest []byte) (token []byte, kind typeSet) {
	if len(rest) == 0 {
		return nil, 0
	}
	switch rest[0] {
	case 'n':
		return rest[:min(len("null"), len(rest))], nullType
	case 't':
		return rest[:min(len("true"), len(rest))], booleanType
	case 'f':
		return rest[:min(len("false"), len(rest))], booleanType
	}
	size := 1
	for kind = integerType; size < len(rest); size++ {
		if c := rest[size]; c-'0' > 9 {
			if c <= ' ' || c == ',' || c == '}' || c == ']' {
				break
			}
			kind = fractionType
		}
	}
	return rest[:size], kind
}
