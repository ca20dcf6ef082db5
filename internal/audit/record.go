// Package audit keeps one hub's record of calls and admin actions.
//
// The log is a folder of three kinds of file:
//
//   - Segments, v1-SEQ.jsonl, hold one JSON record a line and are named by
//     format version and first sequence number. A line ends with "seq" and
//     "chain": the first 16 bytes of the SHA-256 of the previous line's chain
//     (16 raw bytes, zeros at first) and this line up to the chain's value.
//   - head.json names the last record retired and the last record flushed, so
//     that a loss at either end of the chain shows.
//   - Indexes, v1-SEQ.idx, find a trace in a finished segment. They can be
//     deleted at any time and are rebuilt when next needed.
//
// The chain has no key: it exposes changes by anyone who does not also rewrite
// every later line and the head.
package audit

import (
	"time"

	"github.com/agent-reach/reach/internal/tracecontext"
)

// Record is one call or admin action, as handed to [Log.Write].
// Text longer than 2 KiB is cut, and invalid UTF-8 becomes U+FFFD.
type Record struct {
	// Time is the start of the call; zero means now.
	Time time.Time
	// Hub and Region are ignored: the log writes those of its Config.
	Hub, Region string

	RequestID, TraceID string
	// Parent is the span of the enclosing call or, when Forwarded, of the same
	// call's record on the hub that forwarded it.
	Span, Parent uint64
	// Forwarded marks the owning region's side of a call from another region.
	Forwarded bool
	// Traceparent is where Span hangs in a W3C trace. It is not written.
	Traceparent tracecontext.Parent

	// From is the caller and To the service.
	From, To, Operation string
	// Capability is the shared id. When empty, SERVICE.OPERATION is written.
	Capability      string
	Version, Intent string
	// Via is the way in: ws, rpc, route, peer, mcp and so on.
	Via string

	// Status is "ok" or the error's reason.
	Status string
	// Executed and Detail describe an error. Executed "no" marks a refusal.
	Executed, Detail string
	Cost             time.Duration
	Rules            []string
	Attempts         []Attempt

	// Payload and Response are logged as size and digest, and in full only
	// when Sample is set.
	Payload, Response []byte
	Sample            *Sample

	// Action, such as "auth.issue", marks an admin action on Target.
	Action, Target string

	// count is how many like refusals this record stands for.
	count uint64
}

// Attempt is one try at delivering a call.
type Attempt struct {
	Region, Hub, Instance, Status string
	// Start is an offset from the record's Time.
	Start, Cost time.Duration
}

// Sample asks for full payloads in a record.
type Sample struct {
	// Redact lists the fields whose values are withheld: keys or dotted paths,
	// matched at any depth, through arrays and without regard to case.
	Redact []string
}

// AttemptSpan returns the span id of the attempt at an index. Like Span it is odd, so never zero.
func (r *Record) AttemptSpan(index int) uint64 { return r.Span + 2*uint64(index+1) }

func (r *Record) isAction() bool { return r.Action != "" }

func (r *Record) isRefusal() bool { return r.Executed == "no" && !r.isAction() }
