package wire

import "cmp"

// Adapter turns the callers' shape into the provider's, and back.
type Adapter struct {
	Request  *Transform `json:"request,omitzero"`
	Response *Transform `json:"response,omitzero"`
}

// Transform is one direction of an [Adapter]. One of its fields is set.
type Transform struct {
	// Fields renames or moves members, by dotted path. The rest pass.
	Fields map[string]string `json:"fields,omitempty"`
	JQ     string            `json:"jq,omitempty"`
	// JQFile is read into JQ by the program that reads the definition's file. A hub reads no file.
	JQFile string `json:"jq_file,omitempty"`
}

// Transforms returns what applies to one of d's operations. In each direction, the operation's own comes first.
func (d *Definition) Transforms(operation *Capability) (request, response *Transform) {
	own, shared := cmp.Or(operation.Adapter, &Adapter{}), cmp.Or(d.Adapter, &Adapter{})
	return cmp.Or(own.Request, shared.Request), cmp.Or(own.Response, shared.Response)
}
