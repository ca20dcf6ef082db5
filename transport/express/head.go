package express

import (
	"bufio"
	"bytes"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// maxDigits keeps a length within an int64.
const maxDigits = 18

// isPlain reports whether a request needs nothing but a body of known length and an answer.
func isPlain(r *http.Request) bool {
	return (r.Method == http.MethodPost || r.Method == http.MethodGet) && r.Proto == "HTTP/1.1" && strings.HasPrefix(r.RequestURI, "/") &&
		r.ContentLength >= 0 && !r.Close && r.Header["Expect"] == nil && r.Header["Upgrade"] == nil
}

// isWellFormed makes the checks that [http.Server] adds to those of [http.ReadRequest].
func isWellFormed(r *http.Request) bool {
	for name := range r.Header {
		if !httpguts.ValidHeaderFieldName(name) {
			return false
		}
	}
	return r.Host != "" && httpguts.ValidHostHeader(r.Host)
}

// head is the latest request line and header of a connection. Most clients send
// the same again and again, but for the length.
type head struct {
	// request has no Content-Length in its header.
	request *http.Request
	// before and after are the text around the length's digits. after is empty if there is nothing to repeat.
	before, after []byte
	parser        *bufio.Reader
}

// repeat reports whether b begins with this head, and if so its size there and the length that it declares.
func (h *head) repeat(b []byte) (size int, length int64, ok bool) {
	rest, ok := bytes.CutPrefix(b, h.before)
	if !ok || len(h.after) == 0 {
		return 0, 0, false
	}
	length, digits := leadingNumber(rest)
	return len(h.before) + digits + len(h.after), length, digits > 0 && bytes.HasPrefix(rest[digits:], h.after)
}

// parse replaces the head with text, and reports whether that is a plain request's.
func (h *head) parse(text []byte) bool {
	if h.parser == nil {
		h.parser = bufio.NewReader(nil)
	}
	h.parser.Reset(bytes.NewReader(text))
	r, err := http.ReadRequest(h.parser)
	if err != nil || !isPlain(r) || !isWellFormed(r) {
		return false
	}
	delete(r.Header, "Content-Length")
	h.request, h.before, h.after = r, h.before[:0], h.after[:0]
	if start := lengthOffset(text); start > 0 {
		if length, digits := leadingNumber(text[start:]); digits > 0 && length == r.ContentLength && text[start+digits] == '\r' {
			h.before, h.after = append(h.before, text[:start]...), append(h.after, text[start+digits:]...)
		}
	}
	return true
}

// lengthOffset is where the value of text's only Content-Length begins, or 0.
func lengthOffset(text []byte) (offset int) {
	const name = "Content-Length:"
	end := 0
	for line := range bytes.Lines(text) {
		if end += len(line); len(line) > len(name) && bytes.EqualFold(line[:len(name)], []byte(name)) {
			if offset > 0 {
				return 0
			}
			offset = end - len(bytes.TrimLeft(line[len(name):], " "))
		}
	}
	return offset
}

func leadingNumber(b []byte) (n int64, digits int) {
	for ; digits < min(len(b), maxDigits) && '0' <= b[digits] && b[digits] <= '9'; digits++ {
		n = 10*n + int64(b[digits]-'0')
	}
	return n, digits
}

// headSize is the size of b up to and with its first empty line, or 0 if there is none.
func headSize(b []byte) (size int) {
	for line := range bytes.Lines(b) {
		if size += len(line); string(line) == "\r\n" || string(line) == "\n" {
			return size
		}
	}
	return 0
}
