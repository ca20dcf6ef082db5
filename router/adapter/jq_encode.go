package adapter

import (
	"cmp"
	stdjson "encoding/json" // only for Number
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"

	"github.com/agent-reach/reach/transport/wire"
)

// deepest stands in for an unset depth limit. It is as deep as jsontext reads.
const deepest = 10_000

// encoder stops at its limits. gojq's would not, and a value that shares its
// parts can be small in memory and endless as text.
type encoder struct {
	out         []byte
	size, depth int
}

func encode(value any, limits wire.Limits, sizeHint int) (jsontext.Value, error) {
	e := encoder{
		out:   make([]byte, 0, sizeHint),
		size:  cmp.Or(limits.MessageBytes, wire.TrustedLimits().MessageBytes),
		depth: cmp.Or(limits.JSONDepth, deepest),
	}
	if err := e.write(value, 0); err != nil {
		return nil, err
	}
	return e.out, nil
}

func (e *encoder) write(value any, depth int) (err error) {
	switch value := value.(type) {
	case string:
		if len(value) > e.size {
			return tooLarge(e.size)
		}
		e.out = appendString(e.out, value)
	case []any:
		err = e.writeEach("[]", len(value), depth, func(i int) error { return e.write(value[i], depth+1) })
	case map[string]any:
		names := slices.AppendSeq(make([]string, 0, len(value)), maps.Keys(value))
		slices.Sort(names)
		err = e.writeEach("{}", len(names), depth, func(i int) error {
			e.out = append(appendString(e.out, names[i]), ':')
			return e.write(value[names[i]], depth+1)
		})
	default:
		err = e.writeScalar(value)
	}
	if err == nil && len(e.out) > e.size {
		return tooLarge(e.size)
	}
	return err
}

func (e *encoder) writeScalar(value any) error {
	if number, ok := value.(stdjson.Number); ok {
		e.out = append(e.out, number...)
		return nil
	}
	text, err := gojq.Marshal(value)
	e.out = append(e.out, text...)
	return err
}

func (e *encoder) writeEach(brackets string, count, depth int, write func(i int) error) error {
	if depth == e.depth {
		return tooDeep(e.depth)
	}
	e.out = append(e.out, brackets[0])
	for i := range count {
		if i > 0 {
			e.out = append(e.out, ',')
		}
		if err := write(i); err != nil {
			return err
		}
	}
	e.out = append(e.out, brackets[1])
	return nil
}
