package reach

import (
	stdjson "encoding/json" // for its types only, which programs already hold
	"errors"
	"fmt"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

var (
	writeNumbers = json.WithMarshalers(json.MarshalToFunc(func(out *jsontext.Encoder, n stdjson.Number) error {
		if n == "" {
			n = "0"
		}
		if JSON(n).Kind() != '0' {
			return fmt.Errorf("%q is not a number", n)
		}
		return out.WriteValue(JSON(n))
	}))

	readNumbers = json.WithUnmarshalers(json.JoinUnmarshalers(
		json.UnmarshalFromFunc(func(in *jsontext.Decoder, into *any) error {
			return readNumber(in, func(n stdjson.Number) { *into = n })
		}),
		json.UnmarshalFromFunc(func(in *jsontext.Decoder, into *stdjson.Number) error {
			return readNumber(in, func(n stdjson.Number) { *into = n })
		}),
	))
)

// readNumber leaves anything but a number to the usual rules.
func readNumber(in *jsontext.Decoder, set func(stdjson.Number)) error {
	if in.PeekKind() != '0' {
		return errors.ErrUnsupported
	}
	digits, err := in.ReadValue()
	set(stdjson.Number(digits))
	return err
}

// encode returns value as valid JSON. Nothing at all becomes absent.
func encode(value any, absent string) (JSON, error) {
	raw, isRaw := asRaw(value)
	switch {
	case !isRaw:
		return json.Marshal(value, writeNumbers)
	case len(raw) == 0:
		return JSON(absent), nil
	}
	if fault := wire.CheckJSON(raw, 0); fault != nil {
		return nil, errors.New(fault.Message)
	}
	return raw, nil
}

// encodeBody is encode for a payload or response. The link has a bulky one checked, once, on its way.
func encodeBody(value any, absent string) (JSON, error) {
	if raw, _ := asRaw(value); wire.IsBulky(raw) {
		return raw, nil
	}
	return encode(value, absent)
}

func asRaw(value any) (raw JSON, ok bool) {
	switch value := value.(type) {
	case JSON:
		return value, true
	case stdjson.RawMessage:
		return JSON(value), true
	default:
		return nil, value == nil
	}
}

// decode reads data, which into may keep.
func decode(data JSON, into any) error {
	switch into := into.(type) {
	case nil:
	case *JSON:
		*into = data
	case *stdjson.RawMessage:
		*into = stdjson.RawMessage(data)
	default:
		return json.Unmarshal(data, into, readNumbers)
	}
	return nil
}

// checkTarget finds a mistake before a call has run, rather than after.
func checkTarget(into any) error {
	if v := reflect.ValueOf(into); into != nil && (v.Kind() != reflect.Pointer || v.IsNil()) {
		return wire.Refuse(InvalidPayload, "cannot decode into %s; pass a pointer to a variable, or nil", v.Type())
	}
	return nil
}
