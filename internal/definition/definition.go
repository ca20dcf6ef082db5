// Package definition reads service definitions as people write them, in the
// full form or the agent form, and words a refusal in the terms they used.
package definition

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/internal/strictfile"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// Written is a definition in the full form, which remembers how it was written.
type Written struct {
	wire.Definition
	// agent is nil unless it was written in the agent form.
	agent *wire.AgentForm
}

// Parse reads the params of a registration. Its errors are refusals with a pointer.
func Parse(params []byte) (*Written, error) {
	// The full form takes one pass. The rest is for the agent form, and for saying what is wrong.
	if full := new(Written); jsontext.Value(params).Kind() == '{' && json.Unmarshal(params, &full.Definition, json.RejectUnknownMembers(true)) == nil {
		return full.withQueriesLifted(), nil
	}
	document, err := strictfile.Single("params", params)
	if err == nil {
		var written *Written
		if written, err = decode(document); err == nil {
			return written, nil
		}
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return nil, refusal
	}
	if located, ok := errors.AsType[*strictfile.Error](err); ok {
		err = located.Err
	}
	refusal := wire.Refuse(wire.InvalidPayload, "the definition does not fit: %v", err)
	refusal.Pointer = misfit(document, params)
	return nil, refusal
}

// misfit points at the value that kept params from being decoded.
func misfit(document *strictfile.Document, params []byte) string {
	var form any = new(wire.Definition)
	if document != nil && isAgentForm(document) {
		form = new(wire.AgentForm)
	}
	if fault, ok := errors.AsType[*json.SemanticError](json.Unmarshal(params, form, json.RejectUnknownMembers(true))); ok {
		return string(fault.JSONPointer)
	}
	return ""
}

func isAgentForm(document *strictfile.Document) bool { return document.Has("agent_id") }

func decode(document *strictfile.Document) (*Written, error) {
	w := &Written{}
	if !isAgentForm(document) {
		err := document.Decode(&w.Definition)
		return w.withQueriesLifted(), err
	}
	w.agent = &wire.AgentForm{}
	if err := document.Decode(w.agent); err != nil {
		return nil, err
	}
	if refusal := w.spellOut(); refusal != nil {
		return nil, document.Errorf(refusal.Pointer, "%w", refusal)
	}
	return w, nil
}

func (w *Written) withQueriesLifted() *Written {
	for _, operation := range w.Capabilities {
		operation.HTTP.LiftQuery()
	}
	return w
}

// Reword returns a refusal of the full form with the pointer to what was written. Other errors pass.
func (w *Written) Reword(err error) error {
	refusal, ok := errors.AsType[*wire.Error](err)
	if !ok || w.agent == nil || refusal.Pointer == "" {
		return err
	}
	return registry.Repoint(refusal, w.agentPointer(strings.Split(refusal.Pointer, "/")[1:]))
}
