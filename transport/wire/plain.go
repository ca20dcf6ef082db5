package wire

import "bytes"

const (
	plainDepth   = 32
	plainMembers = 256
	// givenUp is the position after giving up. It lies past the end of any data, so nothing more is read.
	givenUp = 1 << 30
)

// plainReader walks the JSON that nearly all messages are made of, several
// times faster than jsontext. It never judges: at anything wrong or merely
// unusual it gives up, and the frame is read again by jsontext. A fuzz test
// holds the two equal.
//
// Its inner functions take a position and return the next, which keeps that in a register.
type plainReader struct {
	data []byte
	at   int
	// trusting passes over objects and arrays unchecked.
	trusting bool
	// names holds the members so far of all open objects, to notice duplicates.
	names []span
	// open holds the objects that were entered, as against passed over whole.
	open []object
}

type span struct{ start, end int }

// object is one that is being read.
type object struct {
	// first is where its members begin in names.
	first int
	// marks has a bit for each name. Names with different bits need no comparing.
	marks uint64
}

func (r *plainReader) reset(data []byte) {
	r.data, r.at, r.names, r.open = data, 0, r.names[:0], r.open[:0]
}

// peek returns the next byte that is not white space, or zero at the end.
func (r *plainReader) peek() (c byte) {
	c, r.at = nextByte(r.data, r.at)
	return c
}

func (r *plainReader) ended() bool { return r.peek() == 0 && r.at == len(r.data) }

// enter begins the object at whose bracket the reader stands.
func (r *plainReader) enter() {
	r.at, r.open = r.at+1, append(r.open, object{first: len(r.names)})
}

// member returns the next name of the entered object, or leaves the object.
func (r *plainReader) member() (name []byte, ok bool) {
	last := len(r.open) - 1
	if r.at, ok = r.name(&r.open[last], r.at); !ok {
		r.open = r.open[:last]
		return nil, false
	}
	latest := r.names[len(r.names)-1]
	return r.data[latest.start:latest.end], true
}

// value returns the next value, or nil on giving up.
func (r *plainReader) value() []byte {
	kind := r.peek()
	start := r.at
	if r.trusting && (kind == '{' || kind == '[') {
		r.at = advance(start, containerSize(r.data[start:]))
	} else {
		r.at = r.pass(start, len(r.open))
	}
	if r.at == givenUp {
		return nil
	}
	return r.data[start:r.at:r.at]
}

// pass reads one value that lies depth levels deep.
func (r *plainReader) pass(at, depth int) int {
	kind, at := nextByte(r.data, at)
	switch {
	case kind == '"':
		at, _ = passText(r.data, at)
		return at
	case kind != '{' && kind != '[':
		return passToken(r.data, at)
	case depth == plainDepth:
		return givenUp
	case kind == '[':
		return r.passElements(at+1, depth+1)
	}
	o := object{first: len(r.names)}
	at, more := r.name(&o, at+1)
	for more {
		at, more = r.name(&o, r.pass(at, depth+1))
	}
	return at
}

func (r *plainReader) passElements(at, depth int) int {
	if c, end := nextByte(r.data, at); c == ']' {
		return end + 1
	}
	for ; ; at++ {
		var c byte
		if c, at = nextByte(r.data, r.pass(at, depth)); c == ']' {
			return at + 1
		} else if c != ',' {
			return givenUp
		}
	}
}

// name adds the next name of o to names and reads past its colon, or reads the closing bracket.
func (r *plainReader) name(o *object, at int) (next int, ok bool) {
	data, earlier := r.data, r.names[o.first:]
	c, at := nextByte(data, at)
	if c == '}' {
		r.names = r.names[:o.first]
		return at + 1, false
	}
	if len(earlier) > 0 {
		if c != ',' || len(earlier) == plainMembers {
			return givenUp, false
		}
		c, at = nextByte(data, at+1)
	}
	if c != '"' {
		return givenUp, false
	}
	end, escaped := passText(data, at)
	if c, next = nextByte(data, end); escaped || c != ':' {
		return givenUp, false
	}
	name := data[at+1 : end-1]
	mark := uint64(1) << ((uint(len(name))*7 + uint(data[at+1]) + uint(data[end-2])*3) % 64)
	if o.marks&mark != 0 {
		for _, other := range earlier {
			if bytes.Equal(data[other.start:other.end], name) {
				return givenUp, false
			}
		}
	}
	o.marks, r.names = o.marks|mark, append(r.names, span{at + 1, end - 1})
	return next + 1, true
}
