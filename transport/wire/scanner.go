package wire

import (
	"bytes"
	"errors"
	"hash/maphash"
	"io"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	errTrailingData = errors.New("there is more after the first JSON value")
	wordSeed        = maphash.MakeSeed()
)

// scanner walks one frame without copying it. Its first error sticks, so that
// callers check once, in finish.
type scanner struct {
	buffer bytes.Buffer
	tokens jsontext.Decoder
	err    error
	// words remembers the names that recur from one message to the next.
	words [32]string
}

func (s *scanner) reset(frame []byte, lenient bool) {
	s.buffer, s.err = *bytes.NewBuffer(frame), nil
	s.tokens.Reset(&s.buffer, jsontext.AllowDuplicateNames(lenient), jsontext.AllowInvalidUTF8(lenient))
}

// finish checks that the frame has ended.
func (s *scanner) finish() error {
	if s.err == nil {
		if _, err := s.tokens.ReadToken(); !errors.Is(err, io.EOF) {
			s.err = errTrailingData
		}
	}
	return s.err
}

// beginObject enters the next value if it is an object, and skips it if not.
func (s *scanner) beginObject() bool { return s.begin('{') }

func (s *scanner) begin(kind jsontext.Kind) bool {
	if s.err != nil || s.tokens.PeekKind() != kind {
		s.value()
		return false
	}
	_, s.err = s.tokens.ReadToken()
	return s.err == nil
}

// more reports whether the open object or array goes on, and leaves it if not.
func (s *scanner) more() bool {
	if s.err != nil {
		return false
	}
	if kind := s.tokens.PeekKind(); kind != '}' && kind != ']' {
		return true
	}
	_, s.err = s.tokens.ReadToken()
	return false
}

func (s *scanner) name() []byte { return unquote(s.value()) }

// value returns a slice of the frame: a decoder reads a bytes.Buffer in place.
func (s *scanner) value() (value jsontext.Value) {
	if s.err == nil {
		value, s.err = s.tokens.ReadValue()
	}
	return value
}

// word is text for strings that repeat, and seldom allocates.
func (s *scanner) word(value jsontext.Value) string {
	raw := unquote(value)
	if len(raw) > MaxIDBytes {
		return string(raw)
	}
	slot := &s.words[maphash.Bytes(wordSeed, raw)%uint64(len(s.words))]
	if *slot != string(raw) {
		*slot = string(raw)
	}
	return *slot
}

func text(value jsontext.Value) string { return string(unquote(value)) }

// unquote returns a JSON string's content, and nothing for any other value.
func unquote(value jsontext.Value) []byte {
	if len(value) < 2 || value[0] != '"' {
		return nil
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1]
	}
	unquoted, _ := jsontext.AppendUnquote(nil, value) // The scanner has validated it.
	return unquoted
}

// count reads a number from zero up, rounding a fraction upwards.
func count(value jsontext.Value) (int, bool) {
	if n, err := strconv.ParseUint(string(value), 10, 31); err == nil {
		return int(n), true
	}
	f, err := strconv.ParseFloat(string(value), 64)
	return int(math.Ceil(min(f, math.MaxInt32))), err == nil && f >= 0
}
