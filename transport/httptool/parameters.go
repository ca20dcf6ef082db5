package httptool

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

// maxHeaderBytes bounds what one parameter adds to a request's header.
const maxHeaderBytes = 64 << 10

// take returns a parameter's value, or nil if it is absent or null.
func (a *arguments) take(p *wire.HTTPParameter) jsontext.Value {
	value := a.read()[p.Member()]
	a.used = append(a.used, p.Member())
	if value == nil && p.Required {
		a.refuse(p.Member(), "the payload needs %q", p.Member())
	}
	if value.Kind() == 'n' {
		return nil
	}
	return value
}

// appendSegment fills in a placeholder of the path.
func (a *arguments) appendSegment(b []byte, p *wire.HTTPParameter) []byte {
	value := a.take(p)
	raw := newStyled(p.HTTPStyle, p.In)
	raw.plain = anyByte
	switch text := raw.text(p.Name, value); {
	case value == nil || text == "":
		a.refuse(p.Member(), "the payload needs %q, which goes into the request's path and so cannot be empty or null", p.Member())
	case wire.HasDotSegment(text):
		a.refuseDots(p.Member())
	}
	return append(b, newStyled(p.HTTPStyle, p.In).text(p.Name, value)...)
}

// placeParameters sets the header and cookie parameters, and appends those of the query to target.
func (x *exchange) placeParameters(target []byte, a *arguments, binding *wire.HTTPBinding) []byte {
	for i := range binding.Parameters {
		p := &binding.Parameters[i]
		if p.In == wire.InPath {
			continue
		}
		switch value := a.take(p); {
		case value == nil:
		case p.In != wire.InQuery && len(value) > maxHeaderBytes:
			a.refuse(p.Member(), "%q goes into the request's header, so it cannot be over %d bytes", p.Member(), maxHeaderBytes)
		case p.In == wire.InHeader:
			x.request.Set(p.Name, newStyled(p.HTTPStyle, p.In).text(p.Name, value))
		case p.In == wire.InCookie:
			x.addCookies(x.parameterPairs(a, binding, p, value))
		default:
			target = appendPairs(target, x.parameterPairs(a, binding, p, value), maxTargetBytes)
		}
	}
	return target
}

// parameterPairs writes a query or cookie parameter, whose exploded members must not stand in for another.
func (x *exchange) parameterPairs(a *arguments, binding *wire.HTTPBinding, p *wire.HTTPParameter, value jsontext.Value) []pair {
	pairs := newStyled(p.HTTPStyle, p.In).pairs(p.Name, value)
	for _, pair := range pairs {
		switch {
		case pair.name == p.Name:
		case p.In == wire.InQuery && x.setsItself(binding, pair.name):
			a.refuseFixed(p.Member(), pair.name)
		case slices.ContainsFunc(binding.Parameters, func(other wire.HTTPParameter) bool { return other.In == p.In && other.Name == pair.name }):
			a.refuseStandIn(p.Member(), pair.name)
		}
	}
	return pairs
}

// refuseStandIn refuses an exploded member that would get past the schema and rules of the value with that name.
func (a *arguments) refuseStandIn(member, name string) {
	a.refuse(member, "%.64q is a value of its own; give it beside %q, not inside", name, member)
}

// setsItself reports whether a query parameter is one that no caller may give.
func (x *exchange) setsItself(binding *wire.HTTPBinding, name string) bool {
	_, bound := binding.Query[name]
	return bound || x.tool.base.parameters.Has(name) || binding.Key != nil && binding.Key.In == wire.InQuery && binding.Key.Name == name
}

// appendPairs puts an & before each pair, and stops once b is over limit.
func appendPairs(b []byte, pairs []pair, limit int) []byte {
	for i := 0; i < len(pairs) && len(b) <= limit; i++ {
		b = append(beginParameter(b, pairs[i].name), pairs[i].text...)
	}
	return b
}

func (x *exchange) addCookies(pairs []pair) {
	for _, p := range pairs {
		x.request.Set("Cookie", string(egress.AppendEscaped(nil, p.name, unreserved))+"="+p.text)
	}
}

// placeKey puts an API key where the operation wants it.
func (x *exchange) placeKey(secret string) {
	switch x.key.In {
	case wire.InHeader:
		x.request.Set(x.key.Name, secret)
	case wire.InCookie:
		x.request.DelCookie(x.key.Name)
		x.request.SetCookie(x.key.Name, string(egress.AppendEscaped(nil, secret, inCookie)))
	default:
		target := string(x.request.RequestURI())
		x.scratch = egress.AppendEscaped(beginParameter(append(x.scratch[:0], target...), x.key.Name), secret, unreserved)
		if !strings.Contains(target, "?") {
			x.scratch[len(target)] = '?'
		}
		x.request.SetRequestURIBytes(x.scratch)
	}
}
