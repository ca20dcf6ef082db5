package strictfile

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

var errDuplicateKey = errors.New("duplicate key")

func duplicateKey(file string, line int, key string) error {
	return errorAt(file, line, "%w %q; keep one of them", errDuplicateKey, key)
}

// jsonSource is a JSON document. It is decoded as it stands, and lines are
// worked out only when asked for, so a large file costs two passes.
type jsonSource struct {
	text      []byte
	firstLine int
}

func jsonDocuments(name string, text []byte) ([]*Document, error) {
	var docs []*Document
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text))
	line, counted := 1, 0
	for {
		value, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, jsonSyntaxError(name, text, err)
		}
		end := int(decoder.InputOffset())
		start := end - len(value)
		line, counted = line+newlines(text[counted:start]), start
		docs = append(docs, &Document{name: name, source: jsonSource{text: text[start:end], firstLine: line}})
	}
}

func jsonSyntaxError(name string, text []byte, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return errorAt(name, 0, "invalid JSON: %w", err)
	}
	line := 1 + newlines(text[:min(int(syntax.ByteOffset), len(text))])
	switch {
	case errors.Is(err, jsontext.ErrDuplicateName):
		return duplicateKey(name, line, syntax.JSONPointer.LastToken())
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errorAt(name, line, "invalid JSON: the file ends too early; a closing bracket or quote is missing")
	}
	return errorAt(name, line, "invalid JSON: %w", syntax.Err)
}

func (s jsonSource) json(reflect.Type) ([]byte, error) { return s.text, nil }

func (s jsonSource) find(path []string) (line int, found bool) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(s.text), jsontext.AllowDuplicateNames(true))
	offset := 0
	found = true
	for _, step := range path {
		if found = descend(decoder, step); !found {
			break
		}
		// The decoder is just past a key, or just before an element.
		offset = int(decoder.InputOffset())
		if kind, _ := decoder.StackIndex(decoder.StackDepth()); kind == '[' {
			offset = len(s.text) - len(bytes.TrimLeft(s.text[offset:], ", \t\r\n"))
		}
	}
	return s.firstLine + newlines(s.text[:offset]), found
}

// descend enters the next value and stops before its member or element named step.
func descend(decoder *jsontext.Decoder, step string) bool {
	open, err := decoder.ReadToken()
	kind := open.Kind()
	if err != nil || (kind != '{' && kind != '[') {
		return false
	}
	for index := 0; decoder.PeekKind() != '}' && decoder.PeekKind() != ']'; index++ {
		name := strconv.Itoa(index)
		if kind == '{' {
			key, err := decoder.ReadToken()
			if err != nil {
				return false
			}
			name = key.String()
		}
		if name == step {
			return true
		}
		if decoder.SkipValue() != nil {
			return false
		}
	}
	return false
}
