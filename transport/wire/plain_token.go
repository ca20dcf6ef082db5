package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

// nextByte finds the next byte that is not white space. It is zero at the end.
func nextByte(data []byte, at int) (c byte, found int) {
	for ; uint(at) < uint(len(data)); at++ {
		if c = data[at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c, at
		}
	}
	return 0, at
}

// advance gives up where something that must be there has no size.
func advance(at, size int) int {
	if size == 0 {
		return givenUp
	}
	return at + size
}

// passToken reads a number, a boolean or null.
func passToken(data []byte, at int) int {
	if at >= len(data) {
		return givenUp
	}
	switch rest := data[at:]; {
	case rest[0] <= '9':
		return passNumber(data, at)
	case bytes.HasPrefix(rest, []byte("true")), bytes.HasPrefix(rest, []byte("null")):
		return at + len("true")
	case bytes.HasPrefix(rest, []byte("false")):
		return at + len("false")
	}
	return givenUp
}

func passNumber(data []byte, at int) int {
	skip := func(a, b byte) bool {
		if at >= len(data) || data[at] != a && data[at] != b {
			return false
		}
		at++
		return true
	}
	skip('-', '-')
	if !skip('0', '0') {
		at = passDigits(data, at)
	}
	if skip('.', '.') {
		at = passDigits(data, at)
	}
	if skip('e', 'E') {
		skip('+', '-')
		at = passDigits(data, at)
	}
	return at
}

func passDigits(data []byte, start int) int {
	at := start
	for at < len(data) && data[at]-'0' <= 9 {
		at++
	}
	return advance(start, at-start)
}

// passText reads the string that starts at a quote, and reports whether it has escapes.
func passText(data []byte, at int) (next int, escaped bool) {
	for at++; at != givenUp; {
		for last := len(data) - 8; at <= last; at += 8 {
			if special := specialBytes(data[at : at+8]); special != 0 {
				at += bits.TrailingZeros64(special) / 8
				break
			}
		}
		if at == len(data) {
			break
		}
		switch c := data[at]; {
		case c == '"':
			return at + 1, escaped
		case c == '\\':
			at, escaped = advance(at, escapeSize(data[at:])), true
		case c >= utf8.RuneSelf:
			at = advance(at, runesSize(data[at:]))
		case c >= ' ':
			at++
		default:
			at = givenUp
		}
	}
	return givenUp, false
}

// runesSize measures the text beyond ASCII at the start of b. It is zero if that is not UTF-8.
func runesSize(b []byte) (size int) {
	for size < len(b) && b[size] >= utf8.RuneSelf {
		size++
	}
	if !utf8.Valid(b[:size]) {
		return 0
	}
	return size
}

// escapeSize measures the escape at the start of b, or the two of a surrogate pair. It is zero for a wrong one.
func escapeSize(b []byte) int {
	if len(b) < 2 {
		return 0
	}
	switch b[1] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return 2
	}
	first, ok := escapedUnit(b)
	if ok && !utf16.IsSurrogate(first) {
		return unitBytes
	}
	if second, paired := escapedUnit(b[min(unitBytes, len(b)):]); ok && paired && utf16.DecodeRune(first, second) != utf8.RuneError {
		return 2 * unitBytes
	}
	return 0
}

const unitBytes = len(`\u0000`)

func escapedUnit(b []byte) (unit rune, ok bool) {
	if len(b) < unitBytes || b[0] != '\\' || b[1] != 'u' {
		return 0, false
	}
	var value [2]byte
	_, err := hex.Decode(value[:], b[2:unitBytes])
	return rune(binary.BigEndian.Uint16(value[:])), err == nil
}

// specialBytes tests the first eight bytes of b. The lowest bit that it sets marks
// the first control, quote, backslash or byte beyond ASCII.
func specialBytes(b []byte) uint64 {
	word := binary.LittleEndian.Uint64(b)
	// With one bit flipped, a quote is the next after the controls.
	return (word | ((word ^ ones*2) - ones*'!') | ((word ^ ones*'\\') - ones)) & highs
}
