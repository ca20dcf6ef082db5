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
	errNotPlain     = errors.New("the JSON needs a closer look")
	wordSeed        = maphash.MakeSeed()
)

// strictness says how a scanner reads.
type strictness int

const (
	// quick gives up, with errNotPlain, on all but plain and valid JSON.
	quick strictness = iota
	strict
	// lenient lets duplicate keys and broken UTF-8 pass.
	lenient
)

// scanner walks one frame without copying it. Its first error sticks, so that
// callers check once, in finish.
type scanner struct {
	mode   strictness
	plain  plainReader
	buffer bytes.Buffer
	tokens jsontext.Decoder
	err    error
	// words remembers the names that recur from one message to the next. Two may share a slot.
	words [32][2]string
	// lastID is remembered because a trace id is usually the request id.
	lastID string
}

func (s *scanner) reset(frame []byte, mode strictness) {
	if s.mode, s.err = mode, nil; mode == quick {
		s.plain.reset(frame)
		return
	}
	s.buffer = *bytes.NewBuffer(frame)
	s.tokens.Reset(&s.buffer, jsontext.AllowDuplicateNames(mode == lenient), jsontext.AllowInvalidUTF8(mode == lenient))
}

// finish checks that the frame has ended.
func (s *scanner) finish() error {
	if s.mode == quick {
		if !s.plain.ended() {
			s.err = errNotPlain
		}
		s.plain.data = nil
	} else if s.err == nil {
		if _, err := s.tokens.ReadToken(); !errors.Is(err, io.EOF) {
			s.err = errTrailingData
		}
	}
	return s.err
}

// checkDepth is [CheckDepth] for a value that the scanner has read. What is plain is never deep.
func (s *scanner) checkDepth(value jsontext.Value, limit int) *Error {
	if s.mode == quick && limit >= plainDepth {
		return nil
	}
	return CheckDepth(value, limit)
}

// outline returns the members of the value that was read last, if that is a bulky object and reading has noted them.
func (s *scanner) outline(value jsontext.Value) []Member {
	if s.mode != quick || s.plain.trusting || !IsBulky(value) || value[0] != '{' {
		return nil
	}
	return s.plain.outline(value)
}

func (s *scanner) peek() jsontext.Kind {
	if s.mode == quick {
		return jsontext.Kind(s.plain.peek())
	}
	return s.tokens.PeekKind()
}

// beginObject enters the next value if it is an object, and skips it if not.
func (s *scanner) beginObject() bool {
	switch {
	case s.err != nil || s.peek() != '{':
		s.value()
		return false
	case s.mode == quick:
		s.plain.enter()
		return true
	default:
		_, s.err = s.tokens.ReadToken()
		return s.err == nil
	}
}

// member returns the next name of the open object, or leaves the object.
func (s *scanner) member() (name []byte, ok bool) {
	if s.mode == quick {
		return s.plain.member()
	}
	if s.err == nil && s.tokens.PeekKind() == '}' {
		_, s.err = s.tokens.ReadToken()
		return nil, false
	}
	name = unquote(s.value())
	return name, s.err == nil
}

// value returns a slice of the frame: a decoder reads a bytes.Buffer in place.
func (s *scanner) value() (value jsontext.Value) {
	if s.mode == quick {
		return s.plain.value()
	}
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
	if slot[1] == string(raw) {
		return slot[1]
	}
	if slot[0] != string(raw) {
		slot[0], slot[1] = string(raw), slot[0]
	}
	return slot[0]
}

// id is text for a request id or a trace id.
func (s *scanner) id(value jsontext.Value) string {
	if raw := unquote(value); s.lastID != string(raw) {
		s.lastID = string(raw)
	}
	return s.lastID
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
