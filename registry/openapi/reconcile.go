// Package openapi converts between a service's capabilities and its two
// descriptions: OpenAPI for people, and function-calling schemas for models.
// It also imports the documents of existing HTTP servers.
// It reads no file and no network, and keeps key order and every digit.
package openapi

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/registry/toolname"
	"github.com/agent-reach/reach/transport/wire"
)

// operation is a capability as one description has it.
type operation struct {
	wire.Capability
	at *node
	// input and output are still in their document, where their references resolve.
	input, output *node
}

// description is the operations under one key of a definition.
type description struct {
	key        string
	operations []*operation
}

// Reconcile folds a definition's OpenAPI document and functions into its
// capabilities, and clears them. Listed capabilities keep what they say, and
// gain what they leave out. If any two of the three disagree, the error is a
// *wire.Error that names the difference and points at it, and d is unchanged.
func Reconcile(d *wire.Definition) error {
	if isAbsent(d.OpenAPI) && isAbsent(d.Functions) {
		d.OpenAPI, d.Functions = nil, nil
		return nil
	}
	var descriptions []description
	for _, read := range []func(*wire.Definition) (description, error){readCapabilities, readDocument, readFunctions} {
		next, err := read(d)
		if err != nil {
			return err
		}
		if next.key != "" {
			descriptions = append(descriptions, next)
		}
	}
	within := fullBudget
	for i, later := range descriptions {
		for _, earlier := range descriptions[:i] {
			if err := agree(d.Service, earlier, later, &within); err != nil {
				return err
			}
		}
	}
	capabilities := make([]wire.Capability, len(descriptions[0].operations))
	for i, op := range descriptions[0].operations {
		var err error
		if capabilities[i], err = op.capability(&within); err != nil {
			return err
		}
	}
	d.Capabilities, d.OpenAPI, d.Functions = capabilities, nil, nil
	return nil
}

const listedKey = "capabilities"

func readCapabilities(d *wire.Definition) (listed description, err error) {
	for i, capability := range d.Capabilities {
		op := &operation{Capability: capability, at: &node{token: fmt.Sprintf("/capabilities/%d", i)}}
		if op.input, err = parse(capability.Schema, op.at.token+"/schema"); err != nil {
			return listed, err
		}
		if op.output, err = parse(capability.OutputSchema, op.at.token+"/output_schema"); err != nil {
			return listed, err
		}
		listed.key, listed.operations = listedKey, append(listed.operations, op)
	}
	return listed, nil
}

// byName indexes operations by the names that another description may know them by.
func (d description) byName(service string) (map[string]*operation, error) {
	index := make(map[string]*operation, 2*len(d.operations))
	for _, op := range d.operations {
		if earlier := index[wire.FoldOperation(op.Name)]; earlier != nil {
			return nil, op.at.invalid("%.200q is the same operation as %.200q, since case is ignored; rename one", op.Name, earlier.Name)
		}
		index[wire.FoldOperation(op.Name)] = op
	}
	for _, op := range d.operations {
		name := wire.FoldOperation(toolname.Of(service, op.Name))
		index[name] = cmp.Or(index[name], op)
	}
	return index, nil
}

// agree checks that two descriptions say the same, and completes the earlier from the later.
func agree(service string, earlier, later description, within *budget) error {
	index, err := earlier.byName(service)
	if err != nil {
		return err
	}
	matched := make(map[*operation]bool, len(later.operations))
	for _, b := range later.operations {
		a := cmp.Or(index[wire.FoldOperation(b.Name)], index[wire.FoldOperation(toolname.Of(service, b.Name))])
		if a == nil {
			return b.onlyIn(later, earlier)
		}
		if matched[a] {
			return b.at.invalid("the operation %.200q is described twice; remove one", a.Name)
		}
		matched[a] = true
		if err := a.agreeWith(b, comparison{budget: within, first: earlier.key, second: later.key}); err != nil {
			return err
		}
	}
	for _, a := range earlier.operations {
		if !matched[a] {
			return a.onlyIn(earlier, later)
		}
	}
	return nil
}

func (op *operation) onlyIn(has, lacks description) error {
	return op.at.invalid("the descriptions disagree: the operation %.200q is in %s but not in %s; add it there, or remove it here", op.Name, has.key, lacks.key)
}

func (op *operation) agreeWith(other *operation, c comparison) error {
	if c.first == listedKey && isAbsent(op.Schema) {
		// A capability may be listed for its settings alone.
		if op.input == nil && !isAnyObject(other.input) {
			op.input = other.input
		}
	} else if err := op.sameInput(other, c); err != nil {
		return err
	}
	if op.output != nil && other.output != nil {
		c.subject = fmt.Sprintf("the response of %.200q", op.Name)
		if err := c.run(op.output, other.output); err != nil {
			return err
		}
	}
	op.output, op.Description = cmp.Or(op.output, other.output), cmp.Or(op.Description, other.Description)
	op.HTTP = cmp.Or(op.HTTP, other.HTTP)
	return nil
}

// sameInput takes a payload that has no type for an object, as function calling does.
func (op *operation) sameInput(other *operation, c comparison) error {
	var inputs [2]*node
	for i, side := range []*operation{op, other} {
		flat, err := flatten(cmp.Or(side.input, side.at.standIn()))
		if err != nil {
			return err
		}
		inputs[i] = flat.set("type", cmp.Or(flat.get("type"), text("object")))
	}
	c.subject = fmt.Sprintf("the payload of %.200q", op.Name)
	return c.run(inputs[0], inputs[1])
}

// capability gives op schemas that need no document.
func (op *operation) capability(within *budget) (wire.Capability, error) {
	capability := op.Capability
	if isAbsent(capability.Schema) {
		schema, err := standAlone(op.input, within)
		if err != nil {
			return capability, err
		}
		capability.Schema = schema.json()
	}
	if isAbsent(capability.OutputSchema) {
		schema, err := standAlone(op.output, within)
		if err != nil {
			return capability, err
		}
		capability.OutputSchema = schema.json()
	}
	return capability, nil
}

// followsBindings reports whether the service is, or may come to be, a plain HTTP endpoint.
func followsBindings(d *wire.Definition) bool {
	return d.Protocol == "" && (d.Transport == nil || strings.HasPrefix(strings.ToLower(cmp.Or(d.Transport.Type, d.Transport.BaseURL)), "http"))
}

func (n *node) invalid(format string, args ...any) *wire.Error {
	return registry.Invalid(n.pointer(), format, args...)
}
