package catalog

import (
	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/definition"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/registry/openapi"
	"github.com/agent-reach/reach/router/adapter"
	"github.com/agent-reach/reach/transport/wire"
)

// Check fills in a definition's defaults and refuses one that could not serve calls.
func Check(d *wire.Definition) error {
	if err := complete(d); err != nil {
		return err
	}
	return compile(d)
}

// complete brings a definition into the shape in which it is stored.
func complete(d *wire.Definition) error {
	switch {
	case d.Transport.DescribesItself():
		*d = d.AsWritten()
	case d.Discovery != nil: // It was exported, and its settings take effect again at the next refresh.
		written := d.AsWritten()
		written.Discovery = new(wire.Discovery)
		if err := registry.Check(&written); err != nil {
			return err
		}
	}
	if err := openapi.Reconcile(d); err != nil {
		return err
	}
	return registry.Check(d)
}

// compile is the costly half of [Check]. It depends on nothing but the stored part of d.
func compile(d *wire.Definition) error {
	if err := definition.CheckOperations(d); err != nil {
		return err
	}
	for at, transform := range definition.Transforms(d) {
		if _, err := adapter.Compile(transform); err != nil {
			return transformRefusal(at, transform, err)
		}
	}
	return definition.CheckPolicy(d)
}

func transformRefusal(at string, transform *wire.Transform, err error) error {
	switch {
	case transform.JQFile != "":
		at += "/jq_file"
	case transform.JQ != "":
		at += "/jq"
	case transform.Fields != nil:
		at += "/fields"
	}
	return registry.Invalid(at, "%v", err)
}

// CheckSize refuses a definition that is over limit bytes as it is stored. The
// agent form and schema_url can make that far more than was sent.
func CheckSize(d *wire.Definition, limit int) error {
	room := roomLeft(limit)
	if err := json.MarshalWrite(&room, d); room < 0 {
		return wire.DefinitionTooLarge(limit)
	} else if err != nil {
		return wire.Refuse(wire.InvalidPayload, "the definition is not JSON: %v", err)
	}
	return nil
}

// roomLeft is a writer that only counts down, and fails below zero.
type roomLeft int

func (r *roomLeft) Write(data []byte) (int, error) {
	if *r -= roomLeft(len(data)); *r < 0 {
		return 0, wire.TooLarge
	}
	return len(data), nil
}
