package wire

// Limits bound what one client may send. Errors name a limit by its key.
type Limits struct {
	MessageBytes    int `json:"message_bytes,omitzero"`
	JSONDepth       int `json:"json_depth,omitzero"`
	BatchCalls      int `json:"batch_calls,omitzero"`
	CallsInFlight   int `json:"calls_in_flight,omitzero"`
	DefinitionBytes int `json:"definition_bytes,omitzero"`
}

// DefaultLimits are a hub's limits unless its configuration says otherwise.
func DefaultLimits() Limits {
	return Limits{
		MessageBytes:    4 << 20,
		JSONDepth:       128,
		BatchCalls:      1000,
		CallsInFlight:   4096,
		DefinitionBytes: 16 << 20,
	}
}

// TrustedLimits suit a connection whose other end is a hub, which has applied
// its own limits already and adds an envelope to what it relays.
func TrustedLimits() Limits {
	return Limits{MessageBytes: 256 << 20, BatchCalls: 1000, CallsInFlight: 1 << 20}
}

// MaxIDBytes bounds each name and id in a call, since all are copied to
// headers and to the audit log.
const MaxIDBytes = 512

// MessageTooLarge is the refusal of a message longer than limit.
func MessageTooLarge(limit int) *Error {
	return Refuse(TooLarge, "the message is over the limit of %d bytes (limits.message_bytes); send less, or pass a reference to the data", limit)
}
