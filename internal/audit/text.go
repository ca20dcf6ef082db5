package audit

import (
	"encoding/hex"
	"unicode"
	"unicode/utf8"
)

// maxText keeps a caller from inflating a line through a name or a message.
const maxText = 2048

// appendText appends s as a JSON string, cut at maxText.
func appendText(b []byte, s string) []byte {
	return append(appendClipped(append(b, '"'), s), '"')
}

func appendClipped(b []byte, s string) []byte {
	if len(s) <= maxText {
		return appendEscaped(b, s)
	}
	return append(appendEscaped(b, clip(s)), "…"...)
}

// clip cuts s to at most maxText bytes, between characters.
func clip(s string) string {
	if len(s) <= maxText {
		return s
	}
	end := maxText
	for end > maxText-utf8.UTFMax && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end]
}

// appendEscaped appends the inside of a JSON string. Beyond what JSON demands,
// it escapes whatever a terminal or a line splitter would act on.
func appendEscaped(b []byte, s string) []byte {
	plain := 0
	for plain < len(s) && s[plain]-' ' < 0x7f-' ' && s[plain] != '"' && s[plain] != '\\' {
		plain++
	}
	b = append(b, s[:plain]...)
	for _, c := range s[plain:] {
		switch {
		case c == '"' || c == '\\':
			b = append(b, '\\', byte(c))
		case unicode.IsControl(c) || c == '\u2028' || c == '\u2029' || unicode.Is(unicode.Bidi_Control, c):
			b = hex.AppendEncode(append(b, `\u`...), []byte{byte(c >> 8), byte(c)})
		default:
			b = utf8.AppendRune(b, c)
		}
	}
	return b
}
