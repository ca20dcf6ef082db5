package wire

import "cmp"

// Limits bound what one client may send. Errors name a limit by its key.
type Limits struct {
	MessageBytes    int `json:"message_bytes,omitzero"`
	JSONDepth       int `json:"json_depth,omitzero"`
	BatchCalls      int `json:"batch_calls,omitzero"`
	CallsInFlight   int `json:"calls_in_flight,omitzero"`
	DefinitionBytes int `json:"definition_bytes,omitzero"`

	// These cap what all connections of an identity, and of a hub, hold together.
	IdentityBytes              int `json:"identity_bytes,omitzero"`
	HubBytes                   int `json:"hub_bytes,omitzero"`
	IdentityConnections        int `json:"identity_connections,omitzero"`
	HubConnections             int `json:"hub_connections,omitzero"`
	UnauthenticatedConnections int `json:"unauthenticated_connections,omitzero"`
}

// CallBytes is what a request in flight counts for besides its message: its goroutine and its records.
const CallBytes = 8 << 10

// Room counts bytes that wait on a caller's behalf.
type Room interface {
	Take(bytes int) *Error
	Release(bytes int)
}

// DefaultLimits are those on a message and a connection, unless a configuration says otherwise.
func DefaultLimits() Limits {
	return Limits{
		MessageBytes:    4 << 20,
		JSONDepth:       128,
		BatchCalls:      1000,
		CallsInFlight:   4096,
		DefinitionBytes: 16 << 20,
	}
}

// WithDefaults fills in each limit that is zero. The caps on bytes grow with
// the limits that they would otherwise put out of reach.
func (l Limits) WithDefaults() Limits {
	usual := DefaultLimits()
	l.MessageBytes = cmp.Or(l.MessageBytes, usual.MessageBytes)
	l.JSONDepth = cmp.Or(l.JSONDepth, usual.JSONDepth)
	l.BatchCalls = cmp.Or(l.BatchCalls, usual.BatchCalls)
	l.CallsInFlight = cmp.Or(l.CallsInFlight, usual.CallsInFlight)
	l.DefinitionBytes = cmp.Or(l.DefinitionBytes, usual.DefinitionBytes)
	l.IdentityBytes = cmp.Or(l.IdentityBytes, max(96<<20, 4*max(l.MessageBytes, l.DefinitionBytes), 2*l.CallsInFlight*CallBytes))
	l.HubBytes = cmp.Or(l.HubBytes, max(256<<20, 2*l.IdentityBytes))
	l.IdentityConnections = cmp.Or(l.IdentityConnections, 10_240)
	l.HubConnections = cmp.Or(l.HubConnections, max(12_000, l.IdentityConnections+l.IdentityConnections/6))
	l.UnauthenticatedConnections = cmp.Or(l.UnauthenticatedConnections, 1024)
	return l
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
