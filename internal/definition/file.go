package definition

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/strictfile"
	"github.com/agent-reach/reach/transport/wire"
)

// Entry is one definition of a file.
type Entry struct {
	Written
	document *strictfile.Document
	// inlined maps the pointer of each jq that was read from a jq_file to that file's name.
	inlined map[string]string
}

// ReadFile is [Read] for the file at path.
func ReadFile(path string) ([]*Entry, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; check the path", err)
	}
	return Read(path, data, filepath.Dir(path))
}

// Read returns the definitions in YAML or JSON text, which errors call name. A
// jq_file is looked for in dir. The error joins the faults of all documents,
// and comes with the entries that had none.
func Read(name string, data []byte, dir string) ([]*Entry, error) {
	documents, err := strictfile.Documents(name, data)
	if err != nil {
		return nil, err
	}
	if len(documents) == 0 {
		return nil, fmt.Errorf("%s holds no definition; `reach registry register --help` shows one", name)
	}
	var entries []*Entry
	var faults []error
	for _, document := range documents {
		if entry, err := FromDocument(document, dir); err != nil {
			faults = append(faults, err)
		} else {
			entries = append(entries, entry)
		}
	}
	return entries, errors.Join(faults...)
}

// Is reports whether a document is meant as a definition, for files that hold other things too.
func Is(document *strictfile.Document) bool { return document.Has("service") || isAgentForm(document) }

// FromDocument is [Read] for one document.
func FromDocument(document *strictfile.Document, dir string) (*Entry, error) {
	written, err := decode(document)
	if err != nil {
		return nil, err
	}
	e := &Entry{Written: *written, document: document, inlined: map[string]string{}}
	if err := e.inlineJQ(dir); err != nil {
		return nil, err
	}
	return e, nil
}

// Locate puts the file and line in front of a refusal of the definition. It returns nil for nil.
func (e *Entry) Locate(err error) error {
	if err == nil {
		return nil
	}
	err = e.Reword(err)
	pointer := wire.Classify(err).Pointer
	if file, ok := e.inlined[pointer]; ok {
		return e.document.Errorf(pointer+"_file", "in %s: %w", file, err)
	}
	return e.document.Errorf(pointer, "%w", err)
}

// Define registers the definition without serving it, in parts if it is large. Its errors are located.
func (e *Entry) Define(ctx context.Context, hub wire.Requester) (wire.Registration, error) {
	var hello wire.Hello
	if err := hub.Request(ctx, wire.MethodHello, nil, &hello); err != nil {
		return wire.Registration{}, err // not the fault of any line
	}
	encoded, err := json.Marshal(&e.Definition)
	if err != nil {
		return wire.Registration{}, e.Locate(err)
	}
	registration, err := wire.SendDefinition(ctx, hub, hello.Limits, wire.MethodDefine, encoded)
	return registration, e.Locate(err)
}
