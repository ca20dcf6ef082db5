package openapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
)

// fileSchema is what a payload holds in place of bytes.
const fileSchema = `{"type":["string","object"],"description":"A file: its text, or an object with its bytes in base64",` +
	`"properties":{"base64":{"type":"string"},"text":{"type":"string"},"filename":{"type":"string"},"content_type":{"type":"string"}},` +
	`"additionalProperties":false}`

// body is a request body in the one media type that will be sent.
type body struct {
	wire.HTTPBody
	node, schema *node
	required     bool
}

func (r route) body() (*body, error) {
	n, err := dereference(r.node.get("requestBody"))
	if err != nil {
		return nil, err
	}
	var best *body
	for name, media := range n.get("content").members() {
		if b := newBody(strings.TrimSpace(name), media); best == nil || b.rank() < best.rank() {
			best = b
		}
	}
	if best != nil {
		best.node, best.required = n, n.get("required").is('t')
	}
	return best, nil
}

func newBody(contentType string, media *node) *body {
	b := &body{HTTPBody: wire.HTTPBody{Type: contentType}, schema: media.get("schema")}
	name := wire.MediaType(contentType)
	isForm := name == wire.BodyForm || strings.HasPrefix(name, "multipart/")
	switch {
	case isBinary(b.schema) || isForm && typeOf(b.schema) == "string":
		b.Raw, b.schema = isForm || wire.IsJSONType(name), fileIn(media)
	case name == "*/*" || wire.IsJSONType(name):
		if strings.Contains(name, "*") || contentType == wire.BodyJSON {
			b.Type = ""
		}
	case isForm:
		b.readFields(media, name != wire.BodyForm)
	case !wire.IsTextType(name):
		b.schema = fileIn(media)
	case typeOf(b.schema) != "string":
		b.schema = media.standIn().set("type", text("string")).set("description", text("The body, as "+name))
	}
	return b
}

// rank is lowest for the type in which a payload says the most.
func (b *body) rank() int {
	name := wire.MediaType(b.Type)
	hasFiles := false
	for _, field := range b.Fields {
		hasFiles = hasFiles || field.File
	}
	return slices.Index([]bool{b.Type == "", !b.Raw && wire.IsJSONType(name), hasFiles, name == wire.BodyForm, b.isForm(), wire.IsTextType(name), true}, true)
}

func (b *body) isForm() bool { return b.Fields != nil }

func (b *body) readFields(media *node, multipart bool) {
	b.Fields = make(map[string]wire.HTTPField)
	for name, encoding := range media.get("encoding").members() {
		b.Fields[name] = wire.HTTPField{Type: encoding.get("contentType").string(), HTTPStyle: styleOf(encoding)}
	}
	if b.schema == nil {
		b.schema = media.standIn().set("type", text("object"))
	}
	merged := mergeObject(b.schema)
	for name, property := range merged.properties.members() {
		schema, _ := follow(property) // What cannot be followed is no file.
		file := described(fileIn(media), schema)
		switch {
		case !multipart:
			continue
		case isBinary(schema.get("items")):
			file = schema.edit().set("items", fileIn(media))
		case !isBinary(schema):
			continue
		}
		field := b.Fields[name]
		field.File, field.Type = true, cmp.Or(field.Type, schema.get("contentMediaType").string())
		b.Fields[name] = field
		if merged.properties.set(name, file); merged.exact {
			b.schema = merged.schema()
		}
	}
}

func fileIn(holder *node) *node {
	file, _ := parse([]byte(fileSchema), holder.standIn().token) // A constant.
	return file
}

func isBinary(schema *node) bool {
	schema, _ = follow(schema) // What cannot be followed is not known to be.
	encoding := schema.get("contentEncoding").string()
	return schema.get("format").string() == "binary" || typeOf(schema) == "file" || encoding == "binary" ||
		encoding == "" && schema.get("contentMediaType") != nil && !wire.IsTextType(schema.get("contentMediaType").string())
}

// typeOf is the type that a schema names, leaving null aside.
func typeOf(schema *node) string {
	schema, _ = follow(schema) // What cannot be followed has no type.
	var names []string
	for _, name := range append(schema.get("type").elements(), schema.get("type")) {
		if name := name.string(); name != "" && name != "null" {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}
