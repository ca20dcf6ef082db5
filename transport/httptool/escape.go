package httptool

import "strings"

// appendEscaped percent-encodes the bytes of text that are not plain.
func appendEscaped(b []byte, text string, plain func(c byte) bool) []byte {
	const digits = "0123456789ABCDEF"
	for i := range len(text) {
		if c := text[i]; plain(c) {
			b = append(b, c)
		} else {
			b = append(b, '%', digits[c>>4], digits[c&0xf])
		}
	}
	return b
}

// unreserved bytes mean nothing in any part of a URL.
func unreserved(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '.' || c == '_' || c == '~'
}

// inURL keeps the structure and the escapes of a URL that a definition spells out.
func inURL(c byte) bool { return unreserved(c) || strings.IndexByte("/?%!$&'()*+,;=:@[]", c) >= 0 }

// inHeader keeps all that a header can carry.
func inHeader(c byte) bool { return ' ' <= c && c <= '~' }

// inID makes an encoding that can be undone, even after a server has trimmed spaces.
func inID(c byte) bool { return inHeader(c) && c != ' ' && c != '%' }
