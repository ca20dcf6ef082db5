package egress

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"
)

const (
	blank = "[redacted]"
	// shortestSecret keeps a parameter such as v=2 from blanking every 2 in a message.
	shortestSecret = 4
	// telling is the length from which a match is taken for the secret, and not for an ordinary word.
	telling = 8
)

// Redactor blanks secrets that an endpoint quotes: as they are, in base64 or
// hex, and with any of the escapes of JSON, URLs and HTML. Nil blanks nothing.
type Redactor struct {
	forms []form
	// begins marks the bytes with which a form or an escape can begin.
	begins [256]bool
}

// form is one way to write a secret.
type form struct {
	text string
	// telling is set if the secret is long enough to be told from ordinary text.
	telling bool
}

// NewRedactor returns a redactor of secrets, or nil if none is long enough to look for.
func NewRedactor(secrets ...string) *Redactor {
	r := new(Redactor)
	for _, secret := range secrets {
		if len(secret) < shortestSecret {
			continue
		}
		for _, text := range encodings(secret) {
			if f := (form{text, len(secret) >= telling}); !slices.Contains(r.forms, f) {
				r.forms, r.begins[text[0]] = append(r.forms, f), true
			}
		}
	}
	if r.forms == nil {
		return nil
	}
	r.begins['\\'], r.begins['%'], r.begins['&'] = true, true, true
	return r
}

func encodings(secret string) []string {
	inHex := hex.EncodeToString([]byte(secret))
	all := []string{secret, inHex, strings.ToUpper(inHex)}
	// Inside longer text a secret has three base64 spellings, less the characters that it shares with its neighbours.
	for offset := range 3 {
		shifted := append(make([]byte, offset), secret...)
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			all = append(all, encoding.EncodeToString(shifted)[(offset*8+5)/6:len(shifted)*8/6])
		}
	}
	return all
}

// Answer blanks whole secrets in a success, and reports whether there were
// any. It leaves short ones, since blanking them would damage honest data.
func (r *Redactor) Answer(text []byte) ([]byte, bool) {
	return r.redact(text, func(f *form, matched int) bool { return f.telling && matched == len(f.text) })
}

// Failure blanks short secrets too, and the beginnings of long ones, because error texts get cut.
func (r *Redactor) Failure(text []byte) []byte {
	text, _ = r.redact(text, func(f *form, matched int) bool { return matched >= min(len(f.text), telling) })
	return text
}

// redact returns text itself if nothing in it counts as a secret.
func (r *Redactor) redact(text []byte, counts func(f *form, matched int) bool) ([]byte, bool) {
	if r == nil {
		return text, false
	}
	var redacted []byte
	copied := 0
	for i := 0; i < len(text); i++ {
		if !r.begins[text[i]] {
			continue
		}
		if length := r.longestAt(text[i:], counts); length > 0 {
			redacted = append(append(redacted, text[copied:i]...), blank...)
			copied = i + length
			i = copied - 1
		}
	}
	if redacted == nil {
		return text, false
	}
	return append(redacted, text[copied:]...), true
}

func (r *Redactor) longestAt(text []byte, counts func(f *form, matched int) bool) (longest int) {
	var buffer [4]byte
	first, _ := unescape(buffer[:0], text)
	for i := range r.forms {
		f := &r.forms[i]
		if f.text[0] != text[0] && !bytes.HasPrefix(first, []byte{f.text[0]}) {
			continue
		}
		if length, matched := match(text, f.text); counts(f, matched) {
			longest = max(longest, length)
		}
	}
	return longest
}

// match says how many bytes at the start of text spell how many at the start of secret.
func match(text []byte, secret string) (length, matched int) {
	// A secret may itself hold what looks like an escape.
	if len(text) >= len(secret) && string(text[:len(secret)]) == secret {
		return len(secret), len(secret)
	}
	var buffer [4]byte
	for length < len(text) && matched < len(secret) {
		switch meant, n := unescape(buffer[:0], text[length:]); {
		case n > 0 && strings.HasPrefix(secret[matched:], string(meant)):
			length, matched = length+n, matched+len(meant)
		case bytes.HasPrefix(text[length:], []byte(`\\`)) && secret[matched] == '\\':
			length, matched = length+2, matched+1
		case text[length] == secret[matched] || text[length] == '+' && secret[matched] == ' ':
			length, matched = length+1, matched+1
		default:
			return length, matched
		}
	}
	return length, matched
}
