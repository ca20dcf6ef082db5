// Package discovery completes a definition with what its endpoint says of
// itself. Nothing that one operation gets wrong costs the others their place.
package discovery

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/registry/schema"
	"github.com/agent-reach/reach/transport/wire"
)

const maxNotes = 50

// Fill gives d the operations that were found, with the settings that d's author listed for them.
func Fill(d *wire.Definition, found wire.Definition) {
	f := filler{notes: slices.Clone(found.Notes()), places: map[string]int{}, faults: map[string]error{}}
	for _, known := range d.Capabilities {
		if d.Discovery != nil { // These have compiled before.
			f.faults[string(known.Schema)], f.faults[string(known.OutputSchema)] = nil, nil
		}
	}
	*d = d.AsWritten()
	f.addAll(found.Capabilities)
	for _, settings := range d.Capabilities {
		f.apply(settings)
	}
	if extra := len(f.notes) - maxNotes; extra > 0 {
		f.notes = append(f.notes[:maxNotes], fmt.Sprintf("and %d more", extra))
	}
	d.Discovery = &wire.Discovery{Description: d.Description, Settings: d.Capabilities, Notes: f.notes}
	d.Description, d.Capabilities, d.A2ACard = cmp.Or(d.Description, found.Description), f.operations, found.A2ACard
}

type filler struct {
	operations []wire.Capability
	// places finds an operation by its folded name.
	places map[string]int
	// faults remembers how each schema compiled.
	faults map[string]error
	notes  []string
}

func (f *filler) note(format string, args ...any) {
	f.notes = append(f.notes, fmt.Sprintf(format, args...))
}

// addAll renames last, so that a made-up name never takes a real one's place.
func (f *filler) addAll(found []wire.Capability) {
	var misnamed []wire.Capability
	for _, operation := range found {
		if registry.CheckOperationName(operation.Name) != nil && operation.MCP != nil {
			misnamed = append(misnamed, operation)
		} else {
			f.add(operation)
		}
	}
	for _, operation := range misnamed {
		name := operation.Name
		if operation.Name = strings.Map(fitForName, name); f.add(operation) {
			f.note("%.80q is called %.80q here, since an operation's name cannot hold all of its characters", name, operation.Name)
		}
	}
}

func fitForName(r rune) rune {
	if registry.CheckOperationName(string(r)) != nil {
		return '_'
	}
	return r
}

func (f *filler) add(operation wire.Capability) bool {
	if err := registry.CheckOperationName(operation.Name); err != nil {
		f.note("%.80q is left out: %.300v", operation.Name, err)
		return false
	}
	folded := wire.FoldOperation(operation.Name)
	if i, taken := f.places[folded]; taken {
		f.note("%.80q is left out: it is the same operation as %.80q, since case is ignored", operation.Name, f.operations[i].Name)
		return false
	}
	if err := f.compile(operation.Schema); err != nil {
		operation.Schema = nil
		f.note("payloads of %.80q are not validated, since its schema cannot be used: %.300v", operation.Name, err)
	}
	if err := f.compile(operation.OutputSchema); err != nil {
		operation.OutputSchema = nil
		f.note("responses of %.80q are not validated, since its output schema cannot be used: %.300v", operation.Name, err)
	}
	f.places[folded], f.operations = len(f.operations), append(f.operations, operation)
	return true
}

func (f *filler) compile(raw []byte) error {
	fault, known := f.faults[string(raw)]
	if !known && len(raw) > 0 {
		_, fault = schema.Compile(raw)
		f.faults[string(raw)] = fault
	}
	return fault
}

func (f *filler) apply(settings wire.Capability) {
	i, offered := f.places[wire.FoldOperation(settings.Name)]
	if !offered {
		f.note("%.80q is listed, but the endpoint offers no such operation; its settings hold once it does", settings.Name)
		return
	}
	found := f.operations[i]
	settings.Name, settings.MCP, settings.HTTP = found.Name, found.MCP, found.HTTP
	settings.Description = cmp.Or(settings.Description, found.Description)
	// An author who says once knows better than a hint that repeating is harmless.
	settings.Idempotent = settings.Idempotent || found.Idempotent && !settings.Once
	if len(settings.Schema) == 0 {
		settings.Schema = found.Schema
	}
	if len(settings.OutputSchema) == 0 {
		settings.OutputSchema = found.OutputSchema
	}
	f.operations[i] = settings
}
