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
func encode(value any, absent string) (JSON, error) { return encodeWith(checkRaw, value, absent) }

// encodeBody is encode for a payload or response.
func encodeBody(value any, absent string) (JSON, error) { return encodeWith(checkBody, value, absent) }

func encodeWith(check func(raw JSON, absent string) (JSON, error), value any, absent string) (JSON, error) {
	switch value := value.(type) {
	case nil:
		return JSON(absent), nil
	case JSON:
		return check(value, absent)
	case stdjson.RawMessage:
		return check(JSON(value), absent)
	default:
		return json.Marshal(value, writeNumbers)
	}
}

func checkRaw(raw JSON, absent string) (JSON, error) {
	if len(raw) == 0 {
		return JSON(absent), nil
	}
	if fault := wire.CheckJSON(raw, 0); fault != nil {
		return nil, errors.New(fault.Message)
	}
	return raw, nil
}

// checkBody leaves a bulky payload or response to the link, which has it checked once on its way.
func checkBody(raw JSON, absent string) (JSON, error) {
	if wire.IsBulky(raw) {
		return raw, nil
	}
	return checkRaw(raw, absent)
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
