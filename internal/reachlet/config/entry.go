package config

import (
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// entry is one item of registry.services: the keys of a definition in either
// form, and those that only a reachlet knows.
type entry struct {
	wire.Definition
	agentKeys
	mcpKeys

	Args         []scalar    `json:"command,omitzero"`
	Transport    *transport  `json:"transport,omitzero"`
	Name         string      `json:"name,omitempty"`
	BaseURL      string      `json:"base_url,omitempty"`
	CAFile       string      `json:"ca_file,omitempty"`
	LocalAuth    *auth       `json:"auth,omitzero"`
	Capabilities []operation `json:"capabilities,omitempty"`
}

// agentKeys are those of [wire.AgentForm] that the full form lacks.
type agentKeys struct {
	AgentID      string         `json:"agent_id,omitempty"`
	Address      string         `json:"endpoint,omitempty"`
	InputSchema  jsontext.Value `json:"input_schema,omitzero"`
	OutputSchema jsontext.Value `json:"output_schema,omitzero"`
	Idempotent   bool           `json:"idempotent,omitzero"`
	Once         bool           `json:"once,omitzero"`
	Sensitive    bool           `json:"sensitive,omitzero"`
	Intent       string         `json:"intent,omitempty"`
}

// operation is a capability, which may be written as just its name.
type operation struct {
	wire.Capability
	Operation string `json:"operation,omitempty"`
	bare      bool
}

func (o *operation) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if o.bare = decoder.PeekKind() == '"'; o.bare {
		return json.UnmarshalDecode(decoder, &o.Operation)
	}
	type members operation
	return json.UnmarshalDecode(decoder, (*members)(o))
}

// asDefinition returns the entry as `reach registry register` would read it.
func (e *entry) asDefinition() ([]byte, error) {
	plain := *e
	plain.mcpKeys, plain.Args = mcpKeys{}, nil
	plain.CAFile, plain.LocalAuth, plain.Capabilities = "", nil, nil
	capabilities, err := e.capabilities()
	if err != nil {
		return nil, err
	}
	if e.AgentID == "" {
		if err := plain.spellOut(); err != nil {
			return nil, err
		}
	}
	// The outer keys hide the entry's own, which differ in type or must be left out when empty.
	return json.Marshal(struct {
		entry
		Service      string `json:"service,omitempty"`
		Capabilities []any  `json:"capabilities"`
	}{plain, plain.Service, capabilities})
}

// spellOut turns name and base_url into the keys that they are short for.
func (e *entry) spellOut() error {
	switch {
	case e.Name != "" && e.Service != "":
		return registry.Invalid("/name", "name and service mean the same; keep one of them")
	case e.BaseURL != "" && e.Transport != nil:
		return registry.Invalid("/base_url", "base_url is short for transport.base_url; keep one of them")
	case e.Address != "":
		return registry.Invalid("/endpoint", "endpoint belongs to the agent form; write base_url, or give an agent_id")
	case e.BaseURL != "":
		e.Transport = &transport{Transport: wire.Transport{BaseURL: e.BaseURL}}
	}
	e.Service, e.Name, e.BaseURL = cmp.Or(e.Name, e.Service), "", ""
	return nil
}

func (e *entry) capabilities() (list []any, err error) {
	for i, o := range e.Capabilities {
		switch at := fmt.Sprintf("/capabilities/%d", i); {
		case e.AgentID != "" && !o.bare:
			return nil, registry.Invalid(at, "the agent form lists shared ids, such as [stock.check]")
		case e.AgentID != "":
			list = append(list, o.Operation)
		case o.Operation != "" && o.Name != "":
			return nil, registry.Invalid(at, "operation and name mean the same; keep one of them")
		default:
			o.Name = cmp.Or(o.Operation, o.Name)
			list = append(list, o.Capability)
		}
	}
	return list, nil
}
