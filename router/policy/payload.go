package policy

import (
	"bytes"
	"strconv"

	"github.com/agent-reach/reach/transport/wire"
)

// inPayload is lookUp in the request's payload.
func (r *Request) inPayload(path []string) []byte {
	if r.Outline == nil || len(path) == 0 {
		return lookUp(r.Payload, path)
	}
	s := search{name: path[0]}
	for _, m := range r.Outline {
		s.meet(m.Name, m.Value)
	}
	return lookUp(s.result(), path[1:])
}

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

func member(object []byte, name string) []byte {
	s := search{name: name}
	for key, value := range wire.Members(object) {
		s.meet(key, value)
	}
	return s.result()
}

// search looks for one name among an object's members.
type search struct {
	name      string
	found     []byte
	ambiguous bool
}

func (s *search) meet(key, value []byte) {
	if equalFold(s.name, key) {
		s.ambiguous = s.ambiguous || s.found != nil || string(key) != s.name
		s.found = value
	}
}

func (s *search) result() []byte {
	if s.ambiguous {
		return nil
	}
	return s.found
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
