package httptool

import (
	"bytes"
	"cmp"
	"mime"
	"mime/multipart"
	"net/textproto"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

// form writes an object's members as fields, and stops once it is over limit.
type form struct {
	*arguments
	body  *wire.HTTPBody
	limit int
	// given holds the names of the object's members.
	given map[string]bool
}

// pairs writes an object as JSON unless its field has a style, as OpenAPI does.
func (f form) pairs(name string, value jsontext.Value, plain func(byte) bool) []pair {
	field := f.body.Fields[name]
	w := newStyled(field.HTTPStyle, wire.InQuery)
	if plain != nil {
		w.plain = plain
	}
	if field.HTTPStyle == (wire.HTTPStyle{}) && (value.Kind() == '{' || wire.IsJSONType(field.Type)) {
		w.style = wire.StyleJSON
	}
	pairs := w.pairs(name, value)
	for _, p := range pairs {
		if _, declared := f.body.Fields[p.name]; p.name != name && (declared || f.given[p.name]) {
			f.refuseStandIn(name, p.name)
		}
	}
	return pairs
}

func (f form) encoded(object jsontext.Value) (b []byte) {
	names, values := itemsOf(object)
	for i, value := range values {
		b = appendPairs(b, f.pairs(names[i], value, nil), f.limit+1)
	}
	return bytes.TrimPrefix(b, []byte{'&'})
}

func (f form) multipart(object jsontext.Value, media string) (body []byte, contentType string) {
	var b bytes.Buffer
	parts := multipart.NewWriter(&b)
	add := func(disposition, contentType string, content []byte) {
		header := textproto.MIMEHeader{"Content-Disposition": {disposition}}
		if contentType != "" {
			header.Set("Content-Type", contentType)
		}
		if b.Len() <= f.limit {
			part, _ := parts.CreatePart(header) // A buffer takes every write.
			_, _ = part.Write(content)
		}
	}
	names, values := itemsOf(object)
	for i, value := range values {
		name, field := names[i], f.body.Fields[names[i]]
		items := []jsontext.Value{value}
		if value.Kind() == '[' && !wire.IsJSONType(field.Type) {
			_, items = itemsOf(value)
		}
		if !field.File && field.HTTPStyle != (wire.HTTPStyle{}) {
			for _, p := range f.pairs(name, value, anyByte) {
				add(disposition(p.name), "", []byte(p.text))
			}
			continue
		}
		for _, item := range items {
			switch {
			case field.File:
				file := f.file(cmp.Or(f.body.From, name), item)
				add(disposition(name)+"; filename="+quoted(cmp.Or(file.Filename, name)), file.typeWithin(field.Type), file.content())
			case item.Kind() == '{' || item.Kind() == '[' || wire.IsJSONType(field.Type):
				add(disposition(name), wire.BodyJSON, item)
			default:
				add(disposition(name), oneType(field.Type), []byte(textOf(item)))
			}
		}
	}
	_ = parts.Close()
	return b.Bytes(), mime.FormatMediaType(media, map[string]string{"boundary": parts.Boundary()})
}

func disposition(name string) string { return "form-data; name=" + quoted(name) }

// quoted escapes a name in a part's header as browsers do.
func quoted(name string) string {
	return `"` + string(egress.AppendEscaped(nil, name, func(c byte) bool { return c >= ' ' && c != '"' && c != '\\' && c != 0x7f })) + `"`
}
