package adapter

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

// member is a named value under edit. Only objects on the way to a source or a
// target are opened; all else stays the bytes that came.
type member struct {
	name  []byte
	value jsontext.Value
	// inner is not nil once the value is open.
	inner []member
	// edited says that inner no longer matches value.
	edited bool
}

// open splits the value into its members, and reports whether it is an object.
func (m *member) open() bool {
	if m.inner == nil && m.value.Kind() == '{' {
		m.inner = make([]member, 0, 8)
		for name, value := range wire.Members(m.value) {
			m.inner = append(m.inner, member{name: name, value: value})
		}
	}
	return m.inner != nil
}

func (m *member) index(name string) int {
	for i := range m.inner {
		if string(m.inner[i].name) == name {
			return i
		}
	}
	return -1
}

// take removes and returns the value at p, and drops the parents that this empties.
func (m *member) take(p path) (value jsontext.Value) {
	i := m.index(p[0])
	if i < 0 {
		return nil
	}
	child := &m.inner[i]
	if len(p) == 1 {
		value = child.value
	} else if child.open() {
		value = child.take(p[1:])
	}
	if value == nil {
		return nil
	}
	if m.edited = true; len(p) == 1 || len(child.inner) == 0 {
		m.inner = slices.Delete(m.inner, i, i+1)
	}
	return value
}

// holds reports whether there is a value at p, in any case: many providers read names so.
func (m *member) holds(p path) bool {
	name := []byte(p[0])
	for i := range m.inner {
		if child := &m.inner[i]; bytes.EqualFold(child.name, name) && (len(p) == 1 || child.open() && child.holds(p[1:])) {
			return true
		}
	}
	return false
}

// put adds a value at p, which holds none, unless something is in the way of its parents.
func (m *member) put(p path, value jsontext.Value) bool {
	name := []byte(p[0])
	if m.edited = true; len(p) == 1 {
		m.inner = append(m.inner, member{name: name, value: value})
		return true
	}
	if slices.ContainsFunc(m.inner, func(other member) bool { return bytes.EqualFold(other.name, name) && !bytes.Equal(other.name, name) }) {
		return false
	}
	i := m.index(p[0])
	if i < 0 {
		i, m.inner = len(m.inner), append(m.inner, member{name: name, inner: []member{}})
	}
	return m.inner[i].open() && m.inner[i].put(p[1:], value)
}

func (m *member) appendValue(out []byte) []byte {
	if !m.edited {
		return append(out, m.value...)
	}
	out = append(out, '{')
	for i := range m.inner {
		if i > 0 {
			out = append(out, ',')
		}
		out = m.inner[i].appendValue(append(appendString(out, m.inner[i].name), ':'))
	}
	return append(out, '}')
}

func appendString[Text ~string | ~[]byte](out []byte, text Text) []byte {
	out, _ = jsontext.AppendQuote(out, text) // Broken UTF-8 has become U+FFFD.
	return out
}
