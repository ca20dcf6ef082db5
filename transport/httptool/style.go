package httptool

import (
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

// maxNesting bounds a deepObject, each level of which is read again.
const maxNesting = 16

// pair is a name with its value, which is already escaped.
type pair struct{ name, text string }

// styled writes one value as OpenAPI's styles say.
type styled struct {
	style   string
	explode bool
	// plain says which bytes need no escape.
	plain func(byte) bool
}

func newStyled(s wire.HTTPStyle, in string) styled {
	w := styled{style: s.Style, plain: unreserved}
	if w.style == "" && in != wire.InPath && in != wire.InHeader {
		w.style = wire.StyleForm
	}
	if w.explode = w.style == wire.StyleForm; s.Explode != nil {
		w.explode = *s.Explode
	}
	switch {
	case in == wire.InHeader:
		w.plain = egress.InHeader
	case in == wire.InCookie:
		w.plain = inCookie
	case s.AllowReserved && in != wire.InPath:
		w.plain = inQueryValue
	}
	return w
}

func (w styled) escape(text string) string { return string(egress.AppendEscaped(nil, text, w.plain)) }

// itemsOf lists an object's members, an array's elements or a scalar itself, leaving out null.
func itemsOf(value jsontext.Value) (names []string, values []jsontext.Value) {
	for name, member := range wire.Members(value) {
		if member.Kind() != 'n' {
			names, values = append(names, string(name)), append(values, member)
		}
	}
	if value.Kind() == '{' {
		return names, values
	}
	elements, isArray := wire.Split(value, len(value))
	if !isArray {
		elements = []jsontext.Value{value}
	}
	for _, element := range elements {
		if element.Kind() != 'n' {
			values = append(values, element)
		}
	}
	return nil, values
}

// join writes a value's items with between them, and assign after the name of each member.
func (w styled) join(value jsontext.Value, assign, between string) string {
	if w.style == wire.StyleJSON {
		compact := value.Clone()
		_ = compact.Compact() // The payload is valid JSON.
		return w.escape(string(compact))
	}
	var b []byte
	names, values := itemsOf(value)
	for i, item := range values {
		if i > 0 {
			b = append(b, between...)
		}
		if names != nil {
			b = append(egress.AppendEscaped(b, names[i], w.plain), assign...)
		}
		b = egress.AppendEscaped(b, textOf(item), w.plain)
	}
	return string(b)
}

func (w styled) delimiter() string {
	switch w.style {
	case wire.StyleSpaces:
		return w.escape(" ")
	case wire.StylePipes:
		return w.escape("|")
	case wire.StyleTabs:
		return w.escape("\t")
	}
	return ","
}

// text is the value as a path or a header holds it.
func (w styled) text(name string, value jsontext.Value) string {
	assign, between, prefix := w.delimiter(), w.delimiter(), ""
	switch w.style {
	case wire.StyleMatrix:
		var b []byte
		for _, p := range w.pairs(name, value) {
			if b = egress.AppendEscaped(append(b, ';'), p.name, unreserved); p.text != "" {
				b = append(append(b, '='), p.text...)
			}
			if len(b) > maxTargetBytes {
				break // Already too long to send.
			}
		}
		return string(b)
	case wire.StyleLabel:
		if prefix = "."; w.explode {
			between = "."
		}
	}
	if w.explode {
		assign = "="
	}
	return prefix + w.join(value, assign, between)
}

// pairs is the value as a query, a cookie or a form holds it.
func (w styled) pairs(name string, value jsontext.Value) []pair {
	if w.style == wire.StyleDeep {
		return w.appendDeep(nil, name, value, maxNesting)
	}
	names, values := itemsOf(value)
	if w.style == wire.StyleJSON || !w.explode && len(values) > 0 {
		return []pair{{name, w.join(value, w.delimiter(), w.delimiter())}}
	}
	pairs := make([]pair, len(values))
	for i, item := range values {
		if pairs[i] = (pair{name, w.escape(textOf(item))}); names != nil {
			pairs[i].name = names[i]
		}
	}
	return pairs
}

// appendDeep writes a long name's value whole, since each of its members would repeat the name.
func (w styled) appendDeep(pairs []pair, name string, value jsontext.Value, depth int) []pair {
	const maxNameBytes = 256
	if kind := value.Kind(); kind != '{' && kind != '[' || depth == 0 || len(name) > maxNameBytes {
		return append(pairs, pair{name, w.escape(textOf(value))})
	}
	names, values := itemsOf(value)
	for i, item := range values {
		key := strconv.Itoa(i)
		if names != nil {
			key = names[i]
		}
		pairs = w.appendDeep(pairs, name+"["+key+"]", item, depth-1)
	}
	return pairs
}
