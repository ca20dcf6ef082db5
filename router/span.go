package router

import (
	"github.com/agent-reach/reach/internal/tracecontext"
	"github.com/agent-reach/reach/transport/wire"
)

// joinTrace places the call in a W3C trace: under the span that its caller
// names, else under the enclosing call's, else at the start of a new trace.
func (f *flight) joinTrace(inherited string) {
	call := f.call
	parent, ok := tracecontext.Parse(call.Traceparent)
	if !ok {
		call.Traceparent, call.Tracestate = inherited, ""
		if parent, ok = tracecontext.Parse(inherited); !ok {
			call.Traceparent = ""
		}
	}
	if f.Sampler == nil {
		return
	}
	if !ok {
		if parent.Trace = tracecontext.TraceOf(call.TraceID); f.Sampler(parent.Trace) {
			parent.Flags = tracecontext.Sampled
		}
	}
	f.record.Traceparent = parent
}

// handDown gives the next attempt its context and its trace context. A hub
// that makes no spans passes the caller's on.
func (f *flight) handDown(attempt *wire.Call, inner chain) {
	attempt.Traceparent, attempt.Tracestate = f.call.Traceparent, f.call.Tracestate
	if f.Sampler != nil {
		own := f.record.Traceparent
		own.Span = f.record.AttemptSpan(len(f.record.Attempts))
		attempt.Traceparent = own.String()
	}
	inner.traceparent = attempt.Traceparent[:min(len(attempt.Traceparent), tracecontext.Size)]
	attempt.Context = inner.encode()
}
