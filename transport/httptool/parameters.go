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
		value, w := a.take(p), newStyled(p.HTTPStyle, p.In)
		switch {
		case value == nil:
		case p.In != wire.InQuery && len(value) > maxHeaderBytes:
			a.refuse(p.Member(), "%q goes into the request's header, so it cannot be over %d bytes", p.Member(), maxHeaderBytes)
		case p.In == wire.InHeader:
			x.request.Set(p.Name, w.text(p.Name, value))
		case p.In == wire.InCookie:
			x.addCookies(w.pairs(p.Name, value))
		default:
			pairs := w.pairs(p.Name, value)
			for _, pair := range pairs {
				switch {
				case pair.name == p.Name:
				case x.setsItself(binding, pair.name):
					a.refuseFixed(p.Member(), pair.name)
				case hasQueryParameter(binding, pair.name): // It would get past that parameter's schema and rules.
					a.refuse(p.Member(), "%.64q is a parameter of its own; give it beside %q, not inside", pair.name, p.Member())
				}
			}
			target = appendPairs(target, pairs, maxTargetBytes)
		}
	}
	return target
}

// setsItself reports whether a query parameter is one that no caller may give.
func (x *exchange) setsItself(binding *wire.HTTPBinding, name string) bool {
	_, bound := binding.Query[name]
	return bound || x.tool.base.parameters.Has(name) || binding.Key != nil && binding.Key.In == wire.InQuery && binding.Key.Name == name
}

func hasQueryParameter(binding *wire.HTTPBinding, name string) bool {
	return slices.ContainsFunc(binding.Parameters, func(p wire.HTTPParameter) bool { return p.In == wire.InQuery && p.Name == name })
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
