package policy

import (
	"unicode"
	"unicode/utf8"
)

// match is wire.Match for bytes too, and optionally without case. It never allocates.
func match[T string | []byte](pattern string, text T, fold bool) bool {
	p, t, star, retry := 0, 0, -1, 0
	for t < len(text) {
		if p < len(pattern) && pattern[p] == '*' {
			if p++; p == len(pattern) {
				return true
			}
			star, retry = p, t
			continue
		}
		if p < len(pattern) {
			if pattern[p] == text[t] && (!fold || text[t] < utf8.RuneSelf) {
				p, t = p+1, t+1
				continue
			}
			if fold {
				want, wantSize := foldAt(pattern, p)
				if got, gotSize := foldAt(text, t); got == want {
					p, t = p+wantSize, t+gotSize
					continue
				}
			}
		}
		if star < 0 {
			return false
		}
		_, size := foldAt(text, retry)
		retry += size
		p, t = star, retry
	}
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p == len(pattern)
}

// equalFold reports whether a key differs from name at most in case.
func equalFold(name string, key []byte) bool {
	n, k := 0, 0
	for n < len(name) && k < len(key) {
		want, wantSize := foldAt(name, n)
		got, gotSize := foldAt(key, k)
		if want != got {
			return false
		}
		n, k = n+wantSize, k+gotSize
	}
	return n == len(name) && k == len(key)
}

// foldAt returns the character at an offset without its case, and its size.
func foldAt[T string | []byte](text T, at int) (rune, int) {
	if b := text[at]; b < utf8.RuneSelf {
		return rune(lowerASCII(b)), 1
	}
	var room [utf8.UTFMax]byte
	r, size := utf8.DecodeRune(room[:copy(room[:], text[at:])])
	return foldRune(r), size
}

// foldRune goes through upper case, since providers that do so take ſ for s and ı for i.
func foldRune(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

func lowerASCII(b byte) byte {
	if b-'A' < 26 {
		return b + 'a' - 'A'
	}
	return b
}
