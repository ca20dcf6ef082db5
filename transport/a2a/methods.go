package a2a

import (
	"fmt"

	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The headers of a request, and the versions that are spoken.
const (
	HeaderVersion    = "A2A-Version"
	HeaderExtensions = "A2A-Extensions"

	Version       = "1.0"
	LegacyVersion = "0.3"
)

// Method is an A2A method, with its name in 0.3 and the operation that stands for it.
type Method struct {
	Name, Legacy, Operation string
	Streams                 bool
}

// The methods that are carried.
var (
	SendMessage          = Method{"SendMessage", "message/send", wire.A2ASendMessage, false}
	SendStreamingMessage = Method{"SendStreamingMessage", "message/stream", wire.A2ASendMessage, true}
	GetTask              = Method{"GetTask", "tasks/get", wire.A2AGetTask, false}
	ListTasks            = Method{"ListTasks", "tasks/list", wire.A2AListTasks, false}
	CancelTask           = Method{"CancelTask", "tasks/cancel", wire.A2ACancelTask, false}
	SubscribeToTask      = Method{"SubscribeToTask", "tasks/resubscribe", wire.A2ASubscribe, true}

	Methods = []Method{SendMessage, SendStreamingMessage, GetTask, ListTasks, CancelTask, SubscribeToTask}
)

// The codes of errors. The last two are those that the official Go SDK gives to these failures.
const (
	CodeInvalidParams        = -32602
	CodeServer               = -32000
	CodeTaskNotFound         = -32001
	CodeNoPush               = -32003
	CodeUnsupportedOperation = -32004
	CodeUnsupportedContent   = -32005
	CodeInvalidAgentResponse = -32006
	CodeUnsupportedVersion   = -32009
	CodeUnauthenticated      = -31401
	CodeUnauthorized         = -31403
)

// Error is a JSON-RPC error object.
type Error struct {
	Code    int            `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data,omitzero"`
}

// Response is a JSON-RPC response, or one item of a stream.
type Response struct {
	JSONRPC string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id"`
	Result  jsontext.Value `json:"result,omitzero"`
	Error   *Error         `json:"error,omitzero"`
}

// Refuse makes the error of a request that is turned down in the agent's
// stead, in the form that the agent's own error would have.
func Refuse(code int, format string, args ...any) *wire.Error {
	e := wire.Refuse(wire.AgentError, format, args...)
	e.Agent = Encode(Error{Code: code, Message: e.Message})
	return e
}

// NoPush is the answer to any request for push notifications.
const NoPush = "push notifications are not offered, since they would bypass the hub; stream, or subscribe to the task"

// Encode returns an object of this package as JSON.
func Encode(object any) jsontext.Value {
	encoded, err := json.Marshal(object, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		// Its raw members were checked as they were read, which leaves only a depth beyond any limit.
		return fmt.Appendf(nil, "%q", err.Error())
	}
	return encoded
}
