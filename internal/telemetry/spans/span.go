package spans

import (
	"cmp"
	"encoding/binary"
	"strings"
	"time"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/transport/wire"
)

const statusOK = "ok"

func scope() *commonpb.InstrumentationScope {
	return &commonpb.InstrumentationScope{Name: "github.com/agent-reach/reach"}
}

// appendSpans appends the span of a call, and below it one for each attempt.
func appendSpans(spans []*tracepb.Span, r *audit.Record) []*tracepb.Span {
	call := newSpan(r, r.Span, r.Traceparent.Span, r.Time, r.Cost, r.Status)
	call.Name, call.Kind = nameOf(r), tracepb.Span_SPAN_KIND_SERVER
	call.Attributes = attributes(call.Attributes).
		with("reach.trace_id", r.TraceID).with("reach.request_id", r.RequestID).with("reach.from", r.From).
		with("reach.service", r.To).with("reach.operation", r.Operation).with("reach.capability", r.Capability).
		with("reach.version", r.Version).with("reach.intent", r.Intent).with("reach.via", r.Via).
		with("reach.executed", r.Executed).with("reach.rules", strings.Join(r.Rules, ","))
	spans = append(spans, call)
	for i, a := range r.Attempts {
		attempt := newSpan(r, r.AttemptSpan(i), r.Span, r.Time.Add(a.Start), a.Cost, a.Status)
		attempt.Name, attempt.Kind = "attempt "+call.Name, tracepb.Span_SPAN_KIND_CLIENT
		if a.Region != "" {
			attempt.Name = "forward " + call.Name
		}
		attempt.Attributes = attributes(attempt.Attributes).
			with("reach.to.region", a.Region).with("reach.to.hub", a.Hub).with("reach.to.instance", a.Instance)
		spans = append(spans, attempt)
	}
	return spans
}

// nameOf keeps the names that callers make up out of what receivers group by.
func nameOf(r *audit.Record) string {
	switch {
	case r.Status == string(wire.ServiceNotFound):
		return "(unknown)"
	case r.To != "" && r.Operation != "":
		return valid(r.To + "." + r.Operation)
	default:
		return valid(cmp.Or(r.Capability, "(unknown)"))
	}
}

func newSpan(r *audit.Record, id, parent uint64, start time.Time, cost time.Duration, status string) *tracepb.Span {
	span := &tracepb.Span{
		TraceId: r.Traceparent.Trace[:], SpanId: binary.BigEndian.AppendUint64(nil, id), Flags: uint32(r.Traceparent.Flags),
		StartTimeUnixNano: uint64(start.UnixNano()), EndTimeUnixNano: uint64(start.Add(cost).UnixNano()),
		Attributes: attributes(nil).with("reach.status", status),
	}
	if parent != 0 {
		span.ParentSpanId = binary.BigEndian.AppendUint64(nil, parent)
	}
	if status != statusOK {
		span.Status = &tracepb.Status{Code: tracepb.Status_STATUS_CODE_ERROR, Message: valid(status)}
		span.Attributes = attributes(span.Attributes).with("error.type", status)
	}
	return span
}

type attributes []*commonpb.KeyValue

// with adds a value unless it is empty.
func (a attributes) with(key, value string) attributes {
	if value == "" {
		return a
	}
	return append(a, &commonpb.KeyValue{Key: key, Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: valid(value)}}})
}

// valid mends broken UTF-8, for which protobuf would refuse the whole request.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
