package wire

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
	// names holds, for each depth, those of the latest object there.
	names [][]memberName
	// open holds how many members were read of each object that was entered, as against passed over whole.
	open []int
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
func (r *plainReader) enter() { r.at, r.open = r.at+1, append(r.open, 0) }

// member returns the next name of the entered object, or leaves the object.
func (r *plainReader) member() (name []byte, ok bool) {
	depth := len(r.open) - 1
	index := r.open[depth]
	if r.at, ok = r.name(r.at, depth, index); !ok {
		r.open = r.open[:depth]
		return nil, false
	}
	r.open[depth]++
	return r.names[depth][index].text.of(r.data), true
}

// value returns the next value, or nil on giving up.
func (r *plainReader) value() []byte {
	kind := r.peek()
	start := r.at
	if r.trusting && (kind == '{' || kind == '[') {
		r.at = advance(start, containerSize(r.data[start:]))
	} else {
		r.names = r.names[:min(len(r.names), len(r.open))] // So that outline finds no other value's.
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
	return r.passMembers(at+1, depth)
}

func (r *plainReader) passMembers(at, depth int) int {
	before := r.namesAt(depth)
	for index := 0; ; index++ {
		// Records repeat their names. Those are valid and no duplicates, as long as all so far were repeated.
		if index < len(before) && before[index].lead.recursAt(r.data, at) {
			at += before[index].lead.size()
		} else if next, more := r.name(at, depth, index); more {
			at, before = next, nil
		} else {
			return next
		}
		if at < len(r.data) && r.data[at] == '"' {
			at, _ = passText(r.data, at)
		} else {
			at = r.pass(at, depth+1)
		}
	}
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
