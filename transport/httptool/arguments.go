package httptool

import (
	"maps"
	"slices"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// arguments are a payload's members, read only if a binding needs them. The
// first refusal sticks, so that it is checked once.
type arguments struct {
	payload jsontext.Value
	members map[string]jsontext.Value
	used    []string
	refusal *wire.Error
}

func (a *arguments) read() map[string]jsontext.Value {
	if a.members == nil && len(a.payload) > 0 && json.Unmarshal(a.payload, &a.members) != nil {
		a.refuse("", "this operation's payload must be a JSON object, whose members become the request's parameters")
	}
	return a.members
}

func (a *arguments) refuse(member, format string, args ...any) {
	if a.refusal != nil {
		return
	}
	if a.refusal = wire.Refuse(wire.InvalidPayload, format, args...); member != "" {
		a.refusal.Pointer = string(jsontext.Pointer("").AppendToken(member))
	}
}

// expand fills in a template. plain says which bytes of its own text need no
// escape, and fill appends a member's text.
func expand(b []byte, template string, plain func(byte) bool, fill func(b []byte, name string) []byte) []byte {
	for template != "" {
		var literal, name string
		literal, name, template = wire.CutPlaceholder(template)
		if b = egress.AppendEscaped(b, literal, plain); name != "" {
			b = fill(b, name)
		}
	}
	return b
}

func (a *arguments) use(name string) string {
	value := a.read()[name]
	a.used = append(a.used, name)
	text := textOf(value)
	if kind := value.Kind(); text == "" || kind == 'n' || kind == '{' || kind == '[' {
		a.refuse(name, "the payload needs %q, as a number, a boolean or a string that is not empty", name)
	}
	return text
}

func (a *arguments) appendPath(b []byte, binding *wire.HTTPBinding) []byte {
	return expand(b, binding.Path, inURL, func(b []byte, name string) []byte {
		if p := pathParameter(binding, name); p != nil {
			return a.appendSegment(b, p)
		}
		text := a.use(name)
		if wire.HasDotSegment(text) {
			a.refuseDots(name)
		}
		return egress.AppendEscaped(b, text, unreserved)
	})
}

func pathParameter(binding *wire.HTTPBinding, name string) *wire.HTTPParameter {
	for i := range binding.Parameters {
		if p := &binding.Parameters[i]; p.In == wire.InPath && p.Name == name {
			return p
		}
	}
	return nil
}

func (a *arguments) refuseDots(member string) {
	a.refuse(member, "%q goes into the request's path, so it cannot be or hold the segment . or ..", member)
}

func (a *arguments) refuseFixed(member, parameter string) {
	a.refuse(member, "the operation sets the parameter %.64q itself; leave it out of the payload", parameter)
}

func (a *arguments) appendText(b []byte, template string, plain func(byte) bool) []byte {
	return expand(b, template, plain, func(b []byte, name string) []byte { return egress.AppendEscaped(b, a.use(name), plain) })
}

// appendQuery appends a binding's parameters, each after an &.
func (a *arguments) appendQuery(b []byte, templates map[string]string) []byte {
	if len(templates) == 0 {
		return b
	}
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		b = a.appendText(beginParameter(b, name), templates[name], unreserved)
	}
	return b
}

// appendUnused appends the members that no template took as parameters: an
// array as one for each element, and null as none.
func (a *arguments) appendUnused(b []byte, fixed func(name string) bool) []byte {
	for _, name := range slices.Sorted(maps.Keys(a.read())) {
		if slices.Contains(a.used, name) {
			continue
		}
		if fixed(name) {
			a.refuseFixed(name, name)
		}
		values, isArray := wire.Split(a.members[name], len(a.payload))
		if !isArray {
			values = []jsontext.Value{a.members[name]}
		}
		for _, value := range values {
			if value.Kind() != 'n' {
				b = egress.AppendEscaped(beginParameter(b, name), textOf(value), unreserved)
			}
			if len(b) > maxTargetBytes {
				return b // Already too long to send.
			}
		}
	}
	return b
}

func beginParameter(b []byte, name string) []byte {
	return append(egress.AppendEscaped(append(b, '&'), name, unreserved), '=')
}

// textOf is a string's content, and any other value as it was written.
func textOf(value jsontext.Value) string {
	if value.Kind() == '"' {
		value, _ = jsontext.AppendUnquote(nil, value) // The payload is valid JSON.
	}
	return string(value)
}
