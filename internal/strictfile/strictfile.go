// Package strictfile reads the YAML or JSON files that users write, and refuses
// anything it would otherwise have to guess about, with the file and the line.
//
// Targets carry only `json` tags. YAML is converted to JSON with the target's
// type in view, so both forms behave alike: key order and every digit of a number
// survive, and an unquoted 1.10 meant for a string stays "1.10". A time.Duration
// is written as 30s, 1h30m or 7d.
package strictfile

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Error is a fault at a place in a file.
type Error struct {
	File string
	Line int // from 1; 0 if unknown
	Err  error
}

// Error returns FILE:LINE: CAUSE.
func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

func errorAt(file string, line int, format string, args ...any) error {
	return &Error{File: file, Line: line, Err: fmt.Errorf(format, args...)}
}

// Document is one document of a file: well formed, without duplicate keys.
type Document struct {
	name   string
	source source
	// file is the text of the whole file.
	file []byte
}

// source is a document in one of the two syntaxes.
type source interface {
	// json returns the document as JSON meant for the target type.
	json(target reflect.Type) ([]byte, error)
	// find returns the line of the value at path, else of its nearest ancestor.
	find(path []string) (line int, found bool)
}

// Decode decodes data, which must hold one document. Errors call it name.
func Decode(name string, data []byte, into any) error {
	doc, err := Single(name, data)
	if err != nil {
		return err
	}
	return doc.Decode(into)
}

// Single is Documents for a file that must hold exactly one.
func Single(name string, data []byte) (*Document, error) {
	docs, err := Documents(name, data)
	switch {
	case err != nil:
		return nil, err
	case len(docs) == 0:
		return nil, errorAt(name, 0, "the file is empty")
	case len(docs) > 1:
		return nil, docs[1].Errorf("", "a second document starts here, but this file can hold only one")
	}
	return docs[0], nil
}

// Documents splits a file into its documents: YAML ones between --- lines, or
// JSON values one after another. Empty YAML documents are left out.
func Documents(name string, data []byte) ([]*Document, error) {
	text, err := toUTF8(name, data)
	if err != nil {
		return nil, err
	}
	docs, err := split(name, text)
	for _, doc := range docs {
		doc.file = text
	}
	return docs, blamePaste(name, text, err, true)
}

func split(name string, text []byte) ([]*Document, error) {
	if !looksLikeJSON(text) {
		return yamlDocuments(name, text)
	}
	docs, err := jsonDocuments(name, text)
	if err == nil || errors.Is(err, errDuplicateKey) || namedJSON(name) {
		return docs, err
	}
	// YAML can start with a brace too.
	if docs, yamlErr := yamlDocuments(name, text); yamlErr == nil || namedYAML(name) {
		return docs, yamlErr
	}
	return nil, err
}

// Decode stores the document in the value that into points to. Keys that the
// document leaves out keep the values they had.
func (d *Document) Decode(into any) error {
	data, err := d.source.json(reflect.TypeOf(into))
	if err != nil {
		return err
	}
	durations := json.WithUnmarshalers(json.UnmarshalFromFunc(unmarshalDuration))
	if err := json.Unmarshal(data, into, json.RejectUnknownMembers(true), durations); err != nil {
		return blamePaste(d.name, d.file, d.explain(err), false)
	}
	return nil
}

// Has reports whether the document has a top-level key.
func (d *Document) Has(key string) bool {
	_, found := d.source.find([]string{key})
	return found
}

// Line returns the line of the value at a JSON pointer such as /rules/0/match.
// For one that is absent, it is the line of the nearest value around it.
func (d *Document) Line(pointer string) int {
	line, _ := d.source.find(slices.Collect(jsontext.Pointer(pointer).Tokens()))
	return line
}

// Errorf returns an *Error at the Line of a JSON pointer.
func (d *Document) Errorf(pointer, format string, args ...any) error {
	return errorAt(d.name, d.Line(pointer), format, args...)
}
