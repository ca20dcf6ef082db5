// Package schema compiles JSON Schemas and checks values against them. It
// reads no file and no network, compares numbers exactly, and bounds the work
// that one value can cause.
package schema

import (
	"bytes"
	"crypto/sha256"
	"runtime"
	"sync"
	"weak"

	"github.com/go-json-experiment/json/jsontext"
)

// Schema is a compiled JSON Schema, safe for concurrent use. Nil accepts everything.
type Schema struct {
	raw   jsontext.Value
	quick *node
	// A validator serves one value at a time. More are built as concurrency asks, one for each token in built.
	idle  chan *validator
	built chan struct{}
}

// Fault says what is wrong with a schema.
type Fault struct {
	// Pointer is a JSON pointer into the schema.
	Pointer string
	Message string
}

func (f *Fault) Error() string { return locate(f.Pointer, f.Message) }

// Violation says why a value does not fit a schema. It never quotes the value.
type Violation struct {
	// Pointer is the JSON pointer of the offending value. For a missing property it is the object's.
	Pointer string `json:"pointer"`
	Message string `json:"message"`
}

func (v *Violation) String() string { return locate(v.Pointer, v.Message) }

func locate(pointer, message string) string {
	if pointer == "" {
		return message
	}
	return "at " + pointer + ": " + message
}

// inUse maps the digest of a schema's text to its compiled form for as long as
// somebody holds that. It only memoizes a pure function.
var inUse sync.Map

// Compile prepares a schema, by draft 2020-12 unless its $schema names another.
// An empty one gives nil. Equal texts share one result. The error is a [*Fault].
func Compile(raw jsontext.Value) (*Schema, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	digest := sha256.Sum256(raw)
	if known, ok := inUse.Load(digest); ok {
		if s := known.(weak.Pointer[Schema]).Value(); s != nil {
			return s, nil
		}
	}
	compiled, fault := compileGraph(raw)
	if fault != nil {
		return nil, fault
	}
	validators := max(4, runtime.GOMAXPROCS(0))
	s := &Schema{
		raw:   bytes.Clone(raw),
		quick: nodes{}.of(compiled.root),
		idle:  make(chan *validator, validators),
		built: make(chan struct{}, validators),
	}
	s.built <- struct{}{}
	s.idle <- newValidator(compiled)
	entry := weak.Make(s)
	inUse.Store(digest, entry)
	runtime.AddCleanup(s, func(digest [sha256.Size]byte) { inUse.CompareAndDelete(digest, entry) }, digest)
	return s, nil
}

// Validate returns nil if value fits. It must be valid JSON, or empty, which counts as null.
func (s *Schema) Validate(value jsontext.Value) *Violation {
	if s == nil {
		return nil
	}
	if len(value) == 0 {
		value = jsontext.Value("null")
	}
	if s.quick.accepts(value) {
		return nil
	}
	v := s.borrow()
	defer func() { s.idle <- v }()
	return v.validate(value)
}

func (s *Schema) borrow() *validator {
	select {
	case v := <-s.idle:
		return v
	default:
	}
	select {
	case v := <-s.idle:
		return v
	case s.built <- struct{}{}:
		compiled, _ := compileGraph(s.raw) // It has compiled before.
		return newValidator(compiled)
	}
}
