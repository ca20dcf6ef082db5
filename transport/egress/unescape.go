package egress

import (
	"bytes"
	"encoding/hex"
	"html"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	// mostBackslashes is what a quote has before it in JSON that is nested in strings twice over.
	mostBackslashes = 7
	longestEntity   = len("&#x10FFFF;")
)

// unescape appends to b what the escape at the start of text means, and returns
// the escape's length. That is 0 if text starts with none.
func unescape(b, text []byte) (meant []byte, length int) {
	switch text[0] {
	case '\\':
		return unescapeJSON(b, text)
	case '%':
		if len(text) >= len("%XX") {
			if meant, err := hex.AppendDecode(b, text[1:3]); err == nil {
				return meant, len("%XX")
			}
		}
	case '&':
		entity := text[:bytes.IndexByte(text[:min(len(text), longestEntity)], ';')+1]
		if meant := html.UnescapeString(string(entity)); meant != string(entity) {
			return append(b, meant...), len(entity)
		}
	}
	return nil, 0
}

func unescapeJSON(b, text []byte) (meant []byte, length int) {
	if rest := skipBackslashes(text); len(rest) > 0 && (rest[0] == '/' || rest[0] == '"') {
		return append(b, rest[0]), len(text) - len(rest) + 1
	}
	r, rest, ok := cutCodeUnit(text)
	if ok && utf16.IsSurrogate(r) {
		var low rune
		low, rest, ok = cutCodeUnit(rest)
		r = utf16.DecodeRune(r, low)
	}
	if !ok {
		return nil, 0
	}
	return utf8.AppendRune(b, r), len(text) - len(rest)
}

// cutCodeUnit reads \uXXXX.
func cutCodeUnit(text []byte) (unit rune, rest []byte, ok bool) {
	if rest = skipBackslashes(text); len(rest) == len(text) || len(rest) < len("uXXXX") || rest[0] != 'u' {
		return 0, nil, false
	}
	var pair [2]byte
	_, err := hex.Decode(pair[:], rest[1:5])
	return rune(pair[0])<<8 | rune(pair[1]), rest[5:], err == nil
}

func skipBackslashes(text []byte) []byte {
	head := text[:min(len(text), mostBackslashes)]
	return text[len(head)-len(bytes.TrimLeft(head, `\`)):]
}
