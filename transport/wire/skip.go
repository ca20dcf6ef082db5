package wire

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
)

// Each constant repeats one byte eight times, for testing eight bytes at once.
const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// longText is the length from which searching for a string's end beats counting its words.
const longText = 48

// ValueSize measures the value at the start of data, which someone has already
// found to be valid JSON. It checks nothing, and so is several times faster
// than reading. It is zero where no value starts, or the value is cut short.
func ValueSize(data []byte) int {
	if len(data) == 0 {
		return 0
	}
	switch data[0] {
	case '"':
		return TextSize(data)
	case '{', '[':
		return containerSize(data)
	}
	for size, c := range data {
		if c <= ' ' || c == ',' || c == '}' || c == ']' {
			return size
		}
	}
	return len(data)
}

// TextSize is [ValueSize] for data that starts with a quote.
func TextSize(data []byte) int {
	// Most strings are short and have no escapes.
	at := 1
	for end := min(longText/2, len(data)-8); at <= end; at += 8 {
		if special := specialBytes(data[at : at+8]); special != 0 {
			if at += bits.TrailingZeros64(special) / 8; data[at] == '"' {
				return at + 1
			}
			break
		}
	}
	return textEnd(data, at)
}

// textEnd finds the end of the string that at lies in, or returns zero.
func textEnd(data []byte, at int) int {
	for {
		next := bytes.IndexByte(data[at:], '"')
		if next < 0 {
			return 0
		}
		at += next + 1
		backslashes := 0
		for data[at-2-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at
		}
	}
}

const tooNested = -1

func containerSize(data []byte) int { return sizeWithin(data, math.MaxInt) }

// sizeWithin counts the brackets outside strings. It is tooNested for a container that nests deeper than limit.
func sizeWithin(data []byte, limit int) int {
	for at, depth := 1, 1; at > 0; {
		var inText bool
		if at, depth, inText = countWords(data, at, depth, limit); inText {
			at = textEnd(data, at)
			continue
		}
		for end := at + 8; at < end && at > 0; {
			if at == len(data) {
				return 0
			}
			switch at++; data[at-1] {
			case '"':
				at = textEnd(data, at)
			case '{', '[':
				if depth++; depth > limit {
					return tooNested
				}
			case '}', ']':
				if depth--; depth == 0 {
					return at
				}
			}
		}
	}
	return 0
}

// countWords goes on from outside a string, eight bytes at a time and without branching
// on them. It stops before an escape, within a long string, and where depth may reach zero or pass limit.
func countWords(data []byte, at, depth, limit int) (_, _ int, inText bool) {
	var odd uint64
	for lastQuote := at; at+8 <= len(data) && at-lastQuote < longText; at += 8 {
		word := binary.LittleEndian.Uint64(data[at:])
		quotes, folded := bytesEqual(word, '"'), word|ones*('{'-'[')
		// The product's bytes count the quotes so far. An odd count is inside a string.
		inside := (quotes>>7 + odd) * ones << 7
		closing := bits.OnesCount64(bytesEqual(folded, '}') &^ inside)
		opening := bits.OnesCount64(bytesEqual(folded, '{') &^ inside)
		if closing >= depth || depth+opening > limit || bytesEqual(word, '\\') != 0 {
			break
		}
		depth, odd = depth+opening-closing, inside>>63
		if quotes != 0 {
			lastQuote = at
		}
	}
	return at, depth, odd == 1
}

// bytesEqual sets the high bit of each byte of word that is c, and no other bit.
func bytesEqual(word uint64, c byte) uint64 {
	word ^= ones * uint64(c)
	return ^(word&^highs + (highs - ones) | word) & highs
}
