// Package export writes definitions in the formats of `reach registry export`.
package export

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/registry/openapi"
	"github.com/agent-reach/reach/transport/wire"
)

// Format is a kind of export. It is the value of a flag.
type Format string

// The formats besides the dialects of function calling.
const (
	OpenAPI Format = "openapi"
	YAML    Format = "yaml"
)

// Set refuses an unknown format.
func (f *Format) Set(name string) error {
	switch Format(name) {
	case OpenAPI, YAML, Format(openapi.OpenAI), Format(openapi.Anthropic):
		*f = Format(name)
		return nil
	}
	return fmt.Errorf("choose %s, %s, %s or %s", OpenAPI, openapi.OpenAI, openapi.Anthropic, YAML)
}

func (f *Format) String() string { return string(*f) }

// Type names the value in help.
func (*Format) Type() string { return "format" }

// Write returns the text of the export. An OpenAPI document names hubs as its servers.
func (f Format) Write(definitions []*wire.Definition, hubs []string) (text []byte, err error) {
	var document jsontext.Value
	switch f {
	case YAML:
		return asYAML(definitions)
	case OpenAPI:
		document, err = openapi.Document(hubs, definitions...)
	default:
		document, err = openapi.Functions(openapi.Dialect(f), definitions...)
	}
	if err == nil {
		err = document.Indent(jsontext.WithIndent("  "))
	}
	return append(document, '\n'), err
}
