package audit

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	redactedValue = `"[redacted]"`
	// A body that does not parse cannot be redacted, so none of it is kept.
	notJSONValue = `"[not JSON]"`
	tooDeepValue = `"[too deep]"`
	// maxSampleDepth keeps lines within what common JSON parsers accept.
	maxSampleDepth = 100
)

// Redact returns body on one line, with the named fields withheld as in a sample.
func Redact(body []byte, fields []string) []byte { return appendSample(nil, body, fields) }

// appendSample appends body on one line, with the named fields withheld.
func appendSample(b, body []byte, fields []string) []byte {
	// Working on copies lets every caller of Write keep its Record on the stack.
	input := bytes.NewBuffer(append([]byte(nil), body...))
	r := redactor{
		in:  jsontext.NewDecoder(input, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)),
		out: make([]byte, 0, len(body)),
	}
	for _, field := range fields {
		r.fields = append(r.fields, strings.ToLower("."+field))
	}
	if r.copyValue() != nil {
		return append(b, notJSONValue...)
	}
	if _, err := r.in.ReadToken(); !errors.Is(err, io.EOF) {
		return append(b, notJSONValue...)
	}
	return append(b, r.out...)
}

// redactor copies JSON token by token, so numbers keep every digit.
type redactor struct {
	in  *jsontext.Decoder
	out []byte
	// path and fields are in lower case, with a dot before each key.
	path   []byte
	fields []string
}

func (r *redactor) copyValue() error {
	if r.in.StackDepth() > maxSampleDepth {
		return r.replaceValue(tooDeepValue)
	}
	token, err := r.in.ReadToken()
	if err != nil {
		return err
	}
	switch token.Kind() {
	case '{':
		return r.copyList('{', '}', r.copyMember)
	case '[':
		return r.copyList('[', ']', r.copyValue)
	case '"':
		r.writeString(token.String())
	default:
		r.out = append(r.out, token.String()...)
	}
	return nil
}

func (r *redactor) copyList(opening, closing byte, copyItem func() error) error {
	r.out = append(r.out, opening)
	for r.in.PeekKind() != jsontext.Kind(closing) {
		if err := copyItem(); err != nil {
			return err
		}
		r.out = append(r.out, ',')
	}
	r.out = closeList(r.out, closing)
	_, err := r.in.ReadToken()
	return err
}

func (r *redactor) copyMember() error {
	token, err := r.in.ReadToken()
	if err != nil {
		return err
	}
	name := token.String()
	r.writeString(name)
	r.out = append(r.out, ':')

	parent := len(r.path)
	r.path = append(append(r.path, '.'), strings.ToLower(name)...)
	defer func() { r.path = r.path[:parent] }()
	if slices.ContainsFunc(r.fields, r.pathEndsWith) {
		return r.replaceValue(redactedValue)
	}
	return r.copyValue()
}

func (r *redactor) pathEndsWith(field string) bool {
	return bytes.HasSuffix(r.path, []byte(field))
}

func (r *redactor) replaceValue(with string) error {
	r.out = append(r.out, with...)
	return r.in.SkipValue()
}

func (r *redactor) writeString(s string) {
	r.out = append(appendEscaped(append(r.out, '"'), s), '"')
}
