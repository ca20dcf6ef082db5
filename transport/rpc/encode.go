package rpc

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

// Encode encodes params or a result. Raw JSON passes byte for byte, and nil is an empty object.
func Encode(value any) (jsontext.Value, error) {
	switch value := value.(type) {
	case nil:
		return emptyResult, nil
	case jsontext.Value:
		if len(value) == 0 {
			return emptyResult, nil
		}
		return value, nil
	default:
		return json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	}
}

// EncodeParams is [Encode] for the params of method, and refuses those that are not JSON.
func EncodeParams(method string, params any) (jsontext.Value, error) {
	encoded, err := Encode(params)
	if err != nil {
		return nil, wire.Refuse(wire.InvalidPayload, "the params of %s are not JSON: %v", method, err)
	}
	return encoded, nil
}

var (
	emptyResult = jsontext.Value("{}")
	null        = jsontext.Value("null")
)

// orNull keeps an absent response or progress report from changing a message's meaning.
func orNull(value jsontext.Value) jsontext.Value {
	if len(value) == 0 {
		return null
	}
	return value
}
