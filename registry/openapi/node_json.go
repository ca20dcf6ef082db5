package openapi

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

func isAbsent(value jsontext.Value) bool { return len(value) == 0 || value.Kind() == 'n' }

// parse reads the value that a definition holds at pointer.
func parse(value jsontext.Value, pointer string) (*node, error) {
	if isAbsent(value) {
		return nil, nil
	}
	root := &node{token: pointer}
	if err := root.read(jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true))); err != nil {
		return nil, root.invalid("this is not JSON: %v", err)
	}
	return root, nil
}

func (n *node) read(decoder *jsontext.Decoder) error {
	if n.kind = decoder.PeekKind(); n.kind != '{' && n.kind != '[' {
		raw, err := decoder.ReadValue()
		n.raw = raw.Clone()
		return err
	}
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		child := &node{parent: n}
		if n.kind == '[' {
			child.token = strconv.Itoa(len(n.items))
			n.items = append(n.items, child)
		} else {
			name, err := decoder.ReadToken()
			if err != nil {
				return err
			}
			child.token = name.String()
			n.set(child.token, child)
		}
		if err := child.read(decoder); err != nil {
			return err
		}
	}
	_, err := decoder.ReadToken()
	return err
}

func (n *node) json() jsontext.Value { return n.appendTo(nil) }

func (n *node) appendTo(b []byte) []byte {
	switch {
	case n == nil:
		return b
	case n.raw != nil:
		return append(b, n.raw...)
	case n.kind == '{':
		b = append(b, '{')
		for name, value := range n.members() {
			b, _ = jsontext.AppendQuote(b, name) // Broken UTF-8 is replaced.
			b = append(value.appendTo(append(b, ':')), ',')
		}
		return append(bytes.TrimSuffix(b, []byte{','}), '}')
	}
	b = append(b, '[')
	for _, item := range n.items {
		b = append(item.appendTo(b), ',')
	}
	return append(bytes.TrimSuffix(b, []byte{','}), ']')
}
