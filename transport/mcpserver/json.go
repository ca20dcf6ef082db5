package mcpserver

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

var (
	emptyObject = jsontext.Value("{}")
	null        = jsontext.Value("null")
)

// fields is a JSON object that is written once, off the call path.
type fields = map[string]any

// object is a JSON object under construction, without its closing brace.
type object []byte

// with adds a member, unless value is absent.
func (o object) with(name string, value jsontext.Value) object {
	if len(value) == 0 {
		return o
	}
	mark := byte(',')
	if len(o) == 0 {
		mark = '{'
	}
	const punctuation = len(`,"":}`)
	o = append(slices.Grow(o, len(name)+len(value)+punctuation), mark)
	o, _ = jsontext.AppendQuote(o, name) // Broken UTF-8 is replaced.
	return append(append(o, ':'), value...)
}

// withAll adds the members of another object, but for those named.
func (o object) withAll(from jsontext.Value, except ...string) object {
	for name, value := range wire.Members(from) {
		if !slices.Contains(except, string(name)) {
			o = o.with(string(name), value)
		}
	}
	return o
}

func (o object) done() jsontext.Value {
	if len(o) == 0 {
		return emptyObject
	}
	return jsontext.Value(append(o, '}'))
}

// array joins values into a JSON array.
func array(values []jsontext.Value) jsontext.Value {
	b := []byte{'['}
	for i, value := range values {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(b, value...)
	}
	return append(b, ']')
}

// member returns the value of an object's member. It is nil if that is absent or null.
func member(of jsontext.Value, name string) jsontext.Value {
	for candidate, value := range wire.Members(of) {
		if string(candidate) == name && value.Kind() != 'n' {
			return value
		}
	}
	return nil
}

// text returns a JSON string's content, and nothing for any other value.
func text(value jsontext.Value) string {
	if value.Kind() != '"' {
		return ""
	}
	return string(wire.Text(value))
}

// asText returns a value as a JSON string: itself if it is one, and else its JSON.
func asText(value jsontext.Value) jsontext.Value {
	if value.Kind() == '"' {
		return value
	}
	return quote(value)
}

func quote[T ~[]byte | ~string](s T) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(s)+len(s)/4+2), s) // Broken UTF-8 is replaced.
	return quoted
}

func encode(value any) jsontext.Value {
	if raw, ok := value.(jsontext.Value); ok {
		return raw
	}
	encoded, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // Only plain data is passed.
	return encoded
}
