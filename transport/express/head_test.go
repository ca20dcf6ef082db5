package express

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestAHeadRepeatsWithAnotherLength(t *testing.T) {
	const text = "POST /rpc HTTP/1.1\r\nHost: h\r\ncontent-length: 7\r\nAuthorization: a\r\n\r\n"
	var h head
	if !h.parse([]byte(text)) {
		t.Fatal("the head is not plain")
	}
	next := strings.Replace(text, "7", "1234", 1)
	if size, length, ok := h.repeat([]byte(next + "body")); !ok || size != len(next) || length != 1234 {
		t.Errorf("got %d, %d, %t", size, length, ok)
	}
}

// FuzzRepeat holds what is taken for a repeated head equal to what net/http reads in it.
func FuzzRepeat(f *testing.F) {
	for _, header := range []string{
		"Content-Length: 1", "content-length:1\r\nA: 1", "Content-Length: 1\r\nContent-Length: 1", "Content-Length:\r\n 1",
		"A: b\r\n Content-Length: 1", "Content-Length: 1 ", "Content-Length: 1\r\n ", "X-Content-Length: 0",
	} {
		for _, digits := range []string{"", "0", "007", "-1", "5\r\nA: b", "9223372036854775808"} {
			f.Add([]byte("POST / HTTP/1.1\r\nHost: h\r\n"+header+"\r\n\r\n"), []byte(digits))
		}
	}
	f.Fuzz(func(t *testing.T, first, digits []byte) {
		var known, fresh head
		if !known.parse(first[:headSize(first)]) {
			return
		}
		next := slices.Concat(known.before, digits, known.after)
		size, length, ok := known.repeat(next)
		if !ok {
			return
		}
		if size != headSize(next) || !fresh.parse(next[:size]) || fresh.request.ContentLength != length ||
			!reflect.DeepEqual(fresh.request.Header, known.request.Header) || fresh.request.RequestURI != known.request.RequestURI {
			t.Errorf("%q passed for a repeat of %q", next, first)
		}
	})
}
