package httptool

import "strings"

// unreserved bytes mean nothing in any part of a URL.
func unreserved(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '.' || c == '_' || c == '~'
}

// inURL keeps the structure and the escapes of a URL that a definition spells out.
func inURL(c byte) bool { return unreserved(c) || strings.IndexByte("/?%!$&'()*+,;=:@[]", c) >= 0 }

// inQueryValue keeps the reserved characters that neither end a value nor change it.
func inQueryValue(c byte) bool { return unreserved(c) || strings.IndexByte("/?!$'()*,=:@", c) >= 0 }

// inCookie keeps what RFC 6265 allows in a cookie's value.
func inCookie(c byte) bool { return ' ' < c && c <= '~' && strings.IndexByte(`",;\`, c) < 0 }

func anyByte(byte) bool { return true }
