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
		if len(value) > 0 && value[0] == '[' {
			value = element(value, step)
		} else {
			value = member(value, step)
		}
	}
	return value
}

func member(object []byte, name string) (found []byte) {
	for key, value := range wire.Members(object) {
		if equalFold(name, key) {
			if found != nil || string(key) != name {
				return nil
			}
			found = value
		}
	}
	return found
}

func element(array []byte, step string) []byte {
	index, err := strconv.ParseUint(step, 10, 31)
	if err != nil {
		return nil
	}
	for value := range wire.Elements(array) {
		if index == 0 {
			return value
		}
		index--
	}
	return nil
}
