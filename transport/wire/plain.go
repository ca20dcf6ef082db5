package wire

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

const (
	plainDepth   = 32
	plainMembers = 64
)

// plainReader walks the JSON that nearly all messages are made of, several
// times faster than jsontext. It never judges: at anything wrong or merely
// unusual it gives up, and the frame is read again by jsontext. A fuzz test
// holds the two equal.
type plainReader struct {
	data []byte
	at   int
	// failed is set on giving up. From then on nothing is read.
	failed bool
	// names holds the members so far of all open objects, to notice duplicates.
	names []span
	// open holds, for each open object, where its members begin in names.
	open []int
}

type span struct{ start, end int }

func (r *plainReader) reset(data []byte) {
	r.data, r.at, r.failed, r.names, r.open = data, 0, false, r.names[:0], r.open[:0]
}

func (r *plainReader) giveUp() bool {
	r.failed, r.at = true, len(r.data)
	return false
}

// peek returns the next byte that is not white space, or zero at the end.
func (r *plainReader) peek() byte {
	for ; r.at < len(r.data); r.at++ {
		if c := r.data[r.at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (r *plainReader) take(c byte) bool {
	if r.peek() != c {
		return false
	}
	r.at++
	return true
}

func (r *plainReader) ended() bool { return r.peek() == 0 && r.at == len(r.data) && !r.failed }

// enter begins the object or array at whose bracket the reader stands.
func (r *plainReader) enter() bool {
	r.at++
	r.open = append(r.open, len(r.names))
	return len(r.open) <= plainDepth || r.giveUp()
}

func (r *plainReader) leave() {
	last := len(r.open) - 1
	r.names, r.open = r.names[:r.open[last]], r.open[:last]
}

// member returns the next name of the open object, or leaves the object.
func (r *plainReader) member() (name []byte, ok bool) {
	if r.failed {
		return nil, false
	}
	if r.take('}') {
		r.leave()
		return nil, false
	}
	earlier := r.names[r.open[len(r.open)-1]:]
	if len(earlier) > 0 && !r.take(',') || r.peek() != '"' || len(earlier) == plainMembers {
		return nil, r.giveUp()
	}
	start := r.at + 1
	if escaped := r.text(); escaped || r.failed {
		return nil, r.giveUp()
	}
	name = r.data[start : r.at-1]
	for _, other := range earlier {
		if other.end-other.start == len(name) && bytes.Equal(r.data[other.start:other.end], name) {
			return nil, r.giveUp()
		}
	}
	r.names = append(r.names, span{start, r.at - 1})
	return name, r.take(':') || r.giveUp()
}

// value returns the next value, or nil on giving up.
func (r *plainReader) value() []byte {
	kind := r.peek()
	start := r.at
	switch kind {
	case '"':
		r.text()
	case '{':
		for more := r.enter(); more; {
			if _, more = r.member(); more {
				r.value()
			}
		}
	case '[':
		r.array()
	case 't':
		r.literal("true")
	case 'f':
		r.literal("false")
	case 'n':
		r.literal("null")
	default:
		r.number()
	}
	if r.failed {
		return nil
	}
	return r.data[start:r.at:r.at]
}

func (r *plainReader) array() {
	r.enter()
	for first := true; !r.failed && !r.take(']'); first = false {
		if first || r.take(',') || r.giveUp() {
			r.value()
		}
	}
	if !r.failed {
		r.leave()
	}
}

func (r *plainReader) literal(word string) {
	if end := r.at + len(word); end <= len(r.data) && string(r.data[r.at:end]) == word {
		r.at = end
	} else {
		r.giveUp()
	}
}

func (r *plainReader) number() {
	r.skip('-', '-')
	if !r.skip('0', '0') {
		r.digits()
	}
	if r.skip('.', '.') {
		r.digits()
	}
	if r.skip('e', 'E') {
		r.skip('+', '-')
		r.digits()
	}
}

func (r *plainReader) skip(a, b byte) bool {
	if r.at == len(r.data) || r.data[r.at] != a && r.data[r.at] != b {
		return false
	}
	r.at++
	return true
}

func (r *plainReader) digits() {
	start := r.at
	for r.at < len(r.data) && r.data[r.at]-'0' <= 9 {
		r.at++
	}
	if r.at == start {
		r.giveUp()
	}
}

// text passes the string at whose quote the reader stands, and reports whether it has escapes.
func (r *plainReader) text() (escaped bool) {
	data := r.data
	for at := r.at + 1; ; {
		if at += plainPrefix(data[at:]); at == len(data) {
			return r.giveUp()
		}
		size := 0
		switch c := data[at]; {
		case c == '"':
			r.at = at + 1
			return escaped
		case c == '\\':
			size, escaped = escapeSize(data[at:]), true
		case c >= utf8.RuneSelf:
			for size = 1; at+size < len(data) && data[at+size] >= utf8.RuneSelf; size++ {
			}
			if !utf8.Valid(data[at : at+size]) {
				size = 0
			}
		}
		if size == 0 {
			return r.giveUp()
		}
		at += size
	}
}

// escapeSize measures the escape at the start of b. It is zero for a wrong one, and for a surrogate.
func escapeSize(b []byte) int {
	if len(b) >= 2 && bytes.IndexByte([]byte(`"\/bfnrt`), b[1]) >= 0 {
		return 2
	}
	if len(b) < 6 || b[1] != 'u' || b[2]|0x20 == 'd' && b[3] > '7' {
		return 0
	}
	for _, c := range b[2:6] {
		if c-'0' > 9 && (c|0x20)-'a' > 5 {
			return 0
		}
	}
	return 6
}

// plainPrefix counts the leading bytes that stand for themselves in a JSON
// string and are ASCII. It tests eight at a time.
func plainPrefix(b []byte) (n int) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; n+8 <= len(b); n += 8 {
		word := binary.LittleEndian.Uint64(b[n:])
		// A byte's high bit ends up set if it was, or the byte is a control, a quote or a backslash.
		if special := (word | (word - ones*' ') | ((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones)) & highs; special != 0 {
			return n + bits.TrailingZeros64(special)/8
		}
	}
	for n < len(b) && b[n] >= ' ' && b[n] < utf8.RuneSelf && b[n] != '"' && b[n] != '\\' {
		n++
	}
	return n
}
