package derive

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const definitionsPath = "#/$defs/"

// schema is the part of JSON Schema that Go types need. The zero value allows anything.
type schema struct {
	Ref                  string            `json:"$ref,omitempty"`
	Type                 types             `json:"type,omitzero"`
	AnyOf                []schema          `json:"anyOf,omitempty"`
	Description          string            `json:"description,omitempty"`
	Format               string            `json:"format,omitempty"`
	ContentEncoding      string            `json:"contentEncoding,omitempty"`
	Minimum              *int              `json:"minimum,omitzero"`
	Items                *schema           `json:"items,omitzero"`
	Properties           properties        `json:"properties,omitzero"`
	Required             []string          `json:"required,omitempty"`
	AdditionalProperties *schema           `json:"additionalProperties,omitempty"`
	Definitions          map[string]schema `json:"$defs,omitempty"`
}

func (s schema) orNull() schema {
	if s.Ref != "" {
		return schema{AnyOf: []schema{s, {Type: types{"null"}}}}
	}
	if len(s.Type) > 0 {
		s.Type = slices.Concat(s.Type, types{"null"})
	}
	return s
}

type types []string

// MarshalJSONTo writes a single type without its brackets.
func (t types) MarshalJSONTo(out *jsontext.Encoder) error {
	if len(t) == 1 {
		return json.MarshalEncode(out, t[0])
	}
	return json.MarshalEncode(out, []string(t))
}

type property struct {
	name   string
	schema schema
}

type properties []property

// MarshalJSONTo keeps the order of the fields, in which models tend to fill them.
func (ps properties) MarshalJSONTo(out *jsontext.Encoder) error {
	if err := out.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for _, p := range ps {
		if err := out.WriteToken(jsontext.String(p.name)); err != nil {
			return err
		}
		if err := json.MarshalEncode(out, p.schema); err != nil {
			return err
		}
	}
	return out.WriteToken(jsontext.EndObject)
}
