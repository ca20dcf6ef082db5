package once

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	maxResult = 64 << 10
	// maxOutcome leaves room for what surrounds a result.
	maxOutcome = maxResult + 16<<10
	maxMessage = 1024
)

// Outcome is what came of a call: an error, or else a reply.
type Outcome struct {
	Reply wire.Reply  `json:"reply,omitzero"`
	Err   *wire.Error `json:"error,omitzero"`
}

func (o Outcome) executed() wire.Executed {
	if o.Err != nil {
		return o.Err.Executed
	}
	return wire.Yes
}

// verbatim keeps a response as its provider wrote it.
func verbatim() json.Options {
	return json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
}

// encode returns what repeats are to be told, or nothing if that cannot be stored.
func (o Outcome) encode() []byte {
	if size := len(o.Reply.Response); o.Err == nil && size > maxResult {
		o.Err = wire.Fail(wire.TooLarge, wire.Yes, "the first call with this idempotency key succeeded, but its result of %d bytes "+
			"is above the %d that are kept for repeats; ask the service for it", size, maxResult)
	}
	if o.Err != nil {
		o = Outcome{Err: wire.Classify(o.Err)}
		o.Err.Declined = false
		if len(o.Err.Agent)+len(o.Err.Message) > maxResult {
			o.Err.Agent, o.Err.Message = nil, o.Err.Message[:min(len(o.Err.Message), maxMessage)]
		}
	}
	encoded, err := json.Marshal(o, verbatim())
	if err != nil || len(encoded) > maxOutcome {
		return nil
	}
	return encoded
}

func decodeOutcome(encoded []byte) (o Outcome) {
	if json.Unmarshal(encoded, &o, verbatim()) != nil {
		return Outcome{Err: notKept(wire.Unknown)}
	}
	return o
}

func notKept(executed wire.Executed) *wire.Error {
	return wire.Fail(wire.TooLarge, executed, "the first call with this idempotency key has ended, but its outcome could not be kept; ask the service for it")
}
