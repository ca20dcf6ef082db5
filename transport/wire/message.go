package wire

import "github.com/go-json-experiment/json/jsontext"

// The methods that carry a [Call], and the notifications that accompany one.
const (
	// MethodInvoke goes from a client to a hub. Its result is a [Reply].
	MethodInvoke = "reach.call.invoke"
	// MethodBatch carries several invocations.
	MethodBatch = "reach.call.batch_invoke"
	// MethodExecute goes from a hub to a provider. Its result is the response.
	MethodExecute = "reach.call.execute"
	// MethodForward goes to the region that owns the service. Its result is a [Reply].
	MethodForward = "reach.peer.forward"
	// MethodDeliver goes to the sibling that holds the provider. Its result is the response.
	MethodDeliver = "reach.peer.deliver"

	MethodProgress = "reach.call.progress"
	MethodCancel   = "reach.call.cancel"
)

// IsCall reports whether method's params are one [Call].
func IsCall(method string) bool {
	return HasReply(method) || method == MethodExecute || method == MethodDeliver
}

// HasReply reports whether method's result is a whole [Reply], rather than
// the bare response. Such a call is yet to be routed.
func HasReply(method string) bool {
	return method == MethodInvoke || method == MethodForward
}

// Message is one JSON-RPC request, notification or response. Its values are
// slices of the frame that it was read from.
type Message struct {
	// ID is nil in a notification.
	ID     jsontext.Value
	Method string
	// Call holds the params of a call method, and Params those of any other.
	Call   Call
	Params jsontext.Value

	// IsResponse is set with either Error or Reply. Reply.Response is the whole
	// result, unless the decoder was told to expect a [Reply].
	IsResponse bool
	Reply      Reply
	Error      jsontext.Value

	// Fault says why the message is unusable. The other fields then hold what
	// could be made out, so that the right request gets the error.
	Fault *Error
}

// Notice is the params of a progress or cancel notification.
type Notice struct {
	ID   jsontext.Value `json:"id"`
	Data jsontext.Value `json:"data,omitzero"`
}
