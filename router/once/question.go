package once

import "github.com/agent-reach/reach/transport/wire"

// Method is how a hub puts a [Question] to the caller's home region.
const Method = "reach.peer.once"

type step string

const (
	stepClaim   step = "claim"
	stepLook    step = "look"
	stepSettle  step = "settle"
	stepRelease step = "release"
)

// Question is one step in the life of a key. Asking it twice changes nothing more.
type Question struct {
	Step       step        `json:"step"`
	Caller     wire.Caller `json:"caller"`
	Service    string      `json:"service"`
	Operation  string      `json:"operation"`
	Capability string      `json:"capability,omitempty"`
	Key        []byte      `json:"key"`
	// Payload is a hash.
	Payload []byte `json:"payload"`
	// Ticket is random, and tells this call from its repeats.
	Ticket     string `json:"ticket"`
	PatienceMS int64  `json:"patience_ms,omitzero"`

	// A look ignores the state from before the log index After, and waits up to WaitMS for a run to end.
	After  uint64 `json:"after,omitzero"`
	WaitMS int64  `json:"wait_ms,omitzero"`

	// Outcome and Executed are what a settlement records.
	Outcome  []byte        `json:"outcome,omitzero"`
	Executed wire.Executed `json:"executed,omitempty"`
}

// Claims reports whether q asks for the right to run, or for a result.
// The other steps only finish what was begun.
func (q *Question) Claims() bool { return q.Step == stepClaim || q.Step == stepLook }

type state string

const (
	free     state = "free"
	granted  state = "granted"
	running  state = "running"
	answered state = "answered"
)

// Answer is the state of a key, as of a log index.
type Answer struct {
	State state  `json:"state"`
	Index uint64 `json:"index,omitzero"`
	// An answered question has a stored outcome or an error.
	Outcome []byte      `json:"outcome,omitzero"`
	Err     *wire.Error `json:"error,omitzero"`
}

func failed(err *wire.Error) Answer { return Answer{State: answered, Err: err} }

func (a *Answer) outcome() Outcome {
	switch {
	case a.State != answered:
		return Outcome{Err: wire.Fail(wire.Timeout, wire.Unknown,
			"the first call with this idempotency key has not finished; repeat the call later for its result")}
	case a.Err != nil:
		return Outcome{Err: a.Err}
	default:
		return decodeOutcome(a.Outcome)
	}
}
