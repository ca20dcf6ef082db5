package wire

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// errorData is Error without its methods.
type errorData Error

type errorObject struct {
	Code    int        `json:"code"`
	Message string     `json:"message"`
	Data    *errorData `json:"data"`
}

// MarshalJSON writes a JSON-RPC error object.
func (e *Error) MarshalJSON() ([]byte, error) {
	object := errorObject{Code: e.Code, Message: e.Message, Data: (*errorData)(e)}
	if object.Code == 0 {
		object.Code = e.Reason.Status()
	}
	// A message may quote bytes of a provider's that are not UTF-8.
	return json.Marshal(object, jsontext.AllowInvalidUTF8(true))
}

// UnmarshalJSON reads a JSON-RPC error object that a hub wrote.
func (e *Error) UnmarshalJSON(data []byte) error {
	*e = Error{Reason: AllAgentsFailed, Executed: Unknown}
	object := errorObject{Data: (*errorData)(e)}
	if err := json.Unmarshal(data, &object); err != nil {
		return err
	}
	e.Message = object.Message
	if object.Code < 0 {
		e.Code = object.Code
	}
	return nil
}

// HubError reads the error member of a hub's response.
func HubError(object jsontext.Value) *Error {
	e := new(Error)
	if err := e.UnmarshalJSON(object); err != nil {
		return Fail(InvalidResponse, Unknown, "the hub sent an unreadable error: %v", err)
	}
	return e
}

// ProviderError reads the error member of a provider's response. Unless it has
// one of the reserved codes it is an agent_error, whatever it claims: it may be
// passing on the refusal of a nested call after it has done work of its own.
func ProviderError(object jsontext.Value) *Error {
	var sent struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
	if json.Unmarshal(object, &sent) != nil || sent.Message == "" {
		sent.Message = "the provider reported an error"
	}
	if sent.Code == CodeDeclined {
		return Decline("%s", sent.Message)
	}
	if sent.Code == CodeRelayed {
		if e := HubError(object); e.relayable() {
			return &Error{
				Message: sent.Message, Reason: e.Reason, Executed: e.Executed,
				Status: e.Status, RetryAfterMS: max(e.RetryAfterMS, 0), Pointer: e.Pointer, Agent: e.Agent,
			}
		}
	}
	e := Fail(AgentError, Yes, "%s", sent.Message)
	e.Agent = object
	return e
}

// Relay marks the failure of an upstream, so that the hub treats it as if it had dialled that itself.
func Relay(err error) *Error {
	e := Classify(err)
	if !e.Declined && !e.relayable() {
		e.Reason = AllAgentsFailed
	}
	return e.WithCode(CodeRelayed)
}

// relayable leaves out the reasons that only a hub decides, such as a denial or a spent quota.
func (e *Error) relayable() bool {
	switch e.Reason {
	case AgentError, AllAgentsFailed, InvalidPayload, InvalidResponse, Overloaded, RateLimited, Timeout, TooLarge:
		return e.Executed == No || e.Executed == Yes || e.Executed == Unknown
	default:
		return false
	}
}
