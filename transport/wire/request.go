package wire

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Request is a JSON-RPC request that is not a call.
type Request struct {
	Method string
	Params jsontext.Value
	// Progress reaches the asker before the result does. It may be nil.
	Progress Progress
}

// Methods answers requests. A result is anything that encodes as JSON.
type Methods interface {
	Serve(ctx context.Context, request *Request) (result any, err error)
}

// MethodsFunc makes a function a [Methods].
type MethodsFunc func(ctx context.Context, request *Request) (any, error)

// Serve calls f.
func (f MethodsFunc) Serve(ctx context.Context, request *Request) (any, error) {
	return f(ctx, request)
}

// Decode reads the params strictly. Absent params leave into as it is, and so
// does the empty list that many JSON-RPC libraries send for none.
func (r *Request) Decode(into any) error {
	if len(r.Params) == 0 || string(r.Params) == "[]" {
		return nil
	}
	if err := json.Unmarshal(r.Params, into, json.RejectUnknownMembers(true)); err != nil {
		return Refuse(InvalidPayload, "the params of %s do not fit: %s", r.Method, misfit(err))
	}
	return nil
}

// misfit words a decoding error for someone who does not see the Go types.
func misfit(err error) string {
	semantic, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return err.Error()
	case errors.Is(semantic.Err, json.ErrUnknownName):
		return fmt.Sprintf("the key at %.128q is unknown; correct it or leave it out", semantic.JSONPointer)
	case semantic.Err != nil:
		return fmt.Sprintf("at %.128q: %v", semantic.JSONPointer, semantic.Err)
	case semantic.JSONPointer == "":
		return "they must be an object"
	default:
		return fmt.Sprintf("the value at %.128q has the wrong type", semantic.JSONPointer)
	}
}

// MethodNotFound is the answer to a method that this end does not offer.
func MethodNotFound(method string) *Error {
	return Refuse(InvalidPayload, "there is no method %.64q here; calls use %s", method, MethodInvoke).WithCode(CodeMethodNotFound)
}
