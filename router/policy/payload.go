package policy

import (
	"bytes"
	"strconv"

	"github.com/agent-reach/reach/transport/wire"
)

// lookUp returns the value at a path in valid JSON. It returns nil if there is
// none, or if a provider could read another: a key on the way is also there in
// another case.
func lookUp(value []byte, path []string) []byte {
	value = bytes.TrimSpace(value)
	for _, step := range path {
		switch {
		case len(value) > 0 && value[0] == '{':
			value = member(value[1:], step)
		case len(value) > 0 && value[0] == '[':
			value = element(value[1:], step)
		default:
			return nil
		}
	}
	return value
}

func member(members []byte, name string) (found []byte) {
	for {
		var key, value []byte
		if key, members = cutValue(members); len(key) == 0 {
			return found
		}
		value, members = cutValue(members)
		if key = wire.Text(key); equalFold(name, key) {
			if found != nil || string(key) != name {
				return nil
			}
			found = value
		}
	}
}

func element(elements []byte, step string) []byte {
	index, err := strconv.ParseUint(step, 10, 31)
	for ; err == nil; index-- {
		var value []byte
		if value, elements = cutValue(elements); index == 0 || len(value) == 0 {
			return value
		}
	}
	return nil
}

func isSeparator(b byte) bool { return b <= ' ' || b == ',' || b == ':' }

// cutValue splits off the next key or value. It is empty at a closing bracket.
func cutValue(text []byte) (value, rest []byte) {
	for len(text) > 0 && isSeparator(text[0]) {
		text = text[1:]
	}
	depth := 0
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
			if depth == 0 && i < len(text) {
				return text[:i+1], text[i+1:]
			}
		case b == '{' || b == '[':
			depth++
		case depth == 0 && (b == '}' || b == ']' || isSeparator(b)):
			return text[:i], text[i:]
		case b == '}' || b == ']':
			if depth--; depth == 0 {
				return text[:i+1], text[i+1:]
			}
		}
	}
	return nil, nil
}
