package definition

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/registry/schema"
	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/wire"
)

// CheckOperations refuses an HTTP binding or a schema that could not serve calls.
func CheckOperations(d *wire.Definition) error {
	compiled := compiledSchemas{}
	for i, capability := range d.Capabilities {
		at := fmt.Sprintf("/capabilities/%d", i)
		if err := capability.HTTP.Check(); err != nil {
			return registry.Invalid(at+"/http", "%v", err)
		}
		if err := compiled.check(at+"/schema", capability.Schema); err != nil {
			return err
		}
		if err := compiled.check(at+"/output_schema", capability.OutputSchema); err != nil {
			return err
		}
	}
	return nil
}

// CheckPolicy refuses rules that could not decide calls.
func CheckPolicy(d *wire.Definition) error {
	if fault := policy.Check(d.Policy); fault != nil {
		return registry.Invalid("/policy"+fault.Pointer(), "%v", fault.Err)
	}
	return nil
}

// compiledSchemas spares operations that share a schema from compiling it again.
type compiledSchemas map[string]bool

func (c compiledSchemas) check(at string, raw jsontext.Value) error {
	if len(raw) == 0 || c[string(raw)] {
		return nil
	}
	_, err := schema.Compile(raw)
	if fault, ok := errors.AsType[*schema.Fault](err); ok {
		return registry.Invalid(at+fault.Pointer, "%s", fault.Message)
	} else if err != nil {
		return registry.Invalid(at, "%v", err)
	}
	c[string(raw)] = true
	return nil
}
