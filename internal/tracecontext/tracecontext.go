// Package tracecontext reads and writes the traceparent of W3C Trace Context.
package tracecontext

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strings"
)

// Size is the length of a traceparent, without what a later version appends.
const Size = 55

// Sampled is the flag of a trace that is recorded.
const Sampled = 1

// knownFlags are Sampled and the flag of a random trace id. Others are not passed on.
const knownFlags = 3

// Parent is a place in a trace: where the next span hangs. The zero Parent is in no trace.
type Parent struct {
	Trace [16]byte
	// Span is zero at the start of a trace.
	Span  uint64
	Flags byte
}

// Parse reads a traceparent, and reports whether it is well formed.
func Parse(text string) (Parent, bool) {
	if len(text) < Size || text[2] != '-' || text[35] != '-' || text[52] != '-' {
		return Parent{}, false
	}
	var (
		p              Parent
		version, flags [1]byte
		span           [8]byte
	)
	if !readHex(version[:], text[:2]) || !readHex(p.Trace[:], text[3:35]) || !readHex(span[:], text[36:52]) || !readHex(flags[:], text[53:Size]) {
		return Parent{}, false
	}
	p.Span, p.Flags = binary.BigEndian.Uint64(span[:]), flags[0]&knownFlags
	endsWell := len(text) == Size || version[0] != 0 && text[Size] == '-'
	if !endsWell || version[0] == 0xff || p.Trace == [16]byte{} || p.Span == 0 {
		return Parent{}, false
	}
	return p, true
}

// TraceOf returns the W3C trace id that stands for a trace_id: itself if it is
// one, and otherwise the start of its SHA-256, on which all hubs agree.
func TraceOf(traceID string) (trace [16]byte) {
	if len(traceID) == 2*len(trace) && readHex(trace[:], traceID) && trace != [16]byte{} {
		return trace
	}
	sum := sha256.Sum256([]byte(traceID))
	return [16]byte(sum[:])
}

// IsSampled reports whether the trace is recorded.
func (p Parent) IsSampled() bool { return p.Flags&Sampled != 0 }

// String returns p as a traceparent.
func (p Parent) String() string {
	b := append(make([]byte, 0, Size), "00-"...)
	b = hex.AppendEncode(b, p.Trace[:])
	b = hex.AppendEncode(append(b, '-'), binary.BigEndian.AppendUint64(make([]byte, 0, 8), p.Span))
	return string(hex.AppendEncode(append(b, '-'), []byte{p.Flags}))
}

// readHex fills into from twice as many digits, which must be in lower case.
func readHex(into []byte, digits string) bool {
	_, err := hex.Decode(into, []byte(digits))
	return err == nil && !strings.ContainsAny(digits, "ABCDEF")
}
