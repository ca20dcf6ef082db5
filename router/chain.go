package router

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// maxDepth is the longest chain of nested calls.
const maxDepth = 16

// chain is what a call hands down to the calls made inside it. It travels as
// the opaque context, unsigned: a caller gains nothing by forging what it may
// as well leave out.
type chain struct {
	depth int
	span  uint64
	// deadline is by hub's clock. The zero time is no deadline.
	deadline           time.Time
	hub                string
	traceID, requestID string
	// traceparent is the one that the provider was given, if any.
	traceparent string
}

const chainFormat = "1"

// encode writes the fields between colons, in characters that any header can carry.
// A reader passes over fields after those that it knows.
func (c *chain) encode() string {
	b := append(make([]byte, 0, 192), chainFormat...)
	b = strconv.AppendInt(append(b, ':'), int64(c.depth), 10)
	b = strconv.AppendUint(append(b, ':'), c.span, 16)
	b = append(b, ':')
	if !c.deadline.IsZero() {
		b = strconv.AppendInt(b, c.deadline.UnixMilli(), 10)
	}
	b = append(append(b, ':'), c.hub...)
	b = append(append(b, ':'), url.QueryEscape(c.traceID)...)
	if b = append(b, ':'); c.requestID != c.traceID {
		b = append(b, url.QueryEscape(c.requestID)...)
	}
	if c.traceparent != "" {
		b = append(append(b, ':'), c.traceparent...)
	}
	return string(b)
}

func decodeChain(text string) (c chain, ok bool) {
	const required = 7
	fields := make([]string, 0, required+1)
	for field := range strings.SplitSeq(text, ":") {
		if fields = append(fields, field); len(fields) > required {
			break
		}
	}
	if len(fields) < required || fields[0] != chainFormat {
		return chain{}, false
	}
	depth, depthErr := strconv.ParseUint(fields[1], 10, 8)
	span, spanErr := strconv.ParseUint(fields[2], 16, 64)
	traceID, traceErr := url.QueryUnescape(fields[5])
	requestID, requestErr := url.QueryUnescape(fields[6])
	if cmp.Or(depthErr, spanErr, traceErr, requestErr) != nil || max(len(traceID), len(requestID)) > wire.MaxIDBytes {
		return chain{}, false
	}
	c = chain{depth: int(depth), span: span, hub: fields[4], traceID: traceID, requestID: cmp.Or(requestID, traceID)}
	if fields[3] != "" {
		if milliseconds, err := strconv.ParseInt(fields[3], 10, 48); err == nil {
			c.deadline = time.UnixMilli(milliseconds)
		}
	}
	if len(fields) > required {
		c.traceparent = fields[required]
	}
	return c, true
}

// joinChain gives the call its ids, its depth and the deadline that it inherits.
func (f *flight) joinChain() {
	call := f.call
	var parent chain
	if call.Context != "" {
		var ok bool
		if parent, ok = decodeChain(call.Context); !ok && call.Refusal == nil {
			call.Refusal = wire.Refuse(wire.InvalidPayload, "context is not one that a hub gave out; pass it on unchanged, or leave it out")
		}
		if extended, ok := f.deadlines.byContext.Load(call.Context); ok {
			parent.deadline = extended.(time.Time)
		} else if !parent.deadline.IsZero() && parent.hub != f.Node {
			parent.deadline = parent.deadline.Add(-f.Regions.ClockOffset(parent.hub))
		}
	}
	if call.RequestID = cmp.Or(call.RequestID, parent.requestID); call.RequestID == "" {
		call.RequestID = newID()
	}
	call.TraceID = cmp.Or(call.TraceID, parent.traceID, call.RequestID)
	f.chain = chain{
		depth: parent.depth + 1, span: rand.Uint64() | 1, deadline: parent.deadline,
		hub: f.Node, traceID: call.TraceID, requestID: call.RequestID,
	}
	f.record.Span, f.record.Parent = f.chain.span, parent.span
	f.joinTrace(parent.traceparent)
}

// newID returns 32 hex digits, which W3C Trace Context accepts as a trace id.
func newID() string {
	var id [16]byte
	binary.LittleEndian.PutUint64(id[:8], rand.Uint64())
	binary.LittleEndian.PutUint64(id[8:], rand.Uint64())
	return hex.EncodeToString(id[:])
}
