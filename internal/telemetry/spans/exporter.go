// Package spans makes OpenTelemetry spans of a hub's audit records and sends
// them to an OTLP/HTTP receiver. A call pays for one copy into a bounded
// queue: the spans are built and sent behind its back.
package spans

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"golang.org/x/time/rate"

	"github.com/agent-reach/reach/internal/audit"
)

const (
	queueCalls = 8192
	batchCalls = 512
	// batchDelay is how long a call waits for others to share its request.
	batchDelay = 500 * time.Millisecond
	// closeTimeout is how long a stopping hub waits for the receiver.
	closeTimeout = 2 * time.Second
)

// Exporter sends spans to one receiver. It is safe for concurrent use.
type Exporter struct {
	client   otlptrace.Client
	resource *resourcepb.Resource
	sampler  sdktrace.Sampler
	logger   *slog.Logger
	warnings rate.Sometimes

	queue   chan *audit.Record
	closing chan struct{}
	abort   context.CancelFunc
	running sync.WaitGroup

	sent, dropped, failed atomic.Uint64
}

// Counts says what has become of the spans so far.
type Counts struct {
	// Dropped spans found the queue full. Failed ones were in a request that the receiver did not accept whole.
	Sent, Dropped, Failed uint64
}

// Start returns a running exporter, or nil if neither config nor the environment asks for one.
func Start(config Config) (*Exporter, error) {
	if !config.isWanted() {
		return nil, nil
	}
	client, err := config.client()
	if err != nil {
		return nil, err
	}
	ctx, abort := context.WithCancel(context.Background())
	e := &Exporter{
		client: client, resource: config.resource(), sampler: sdktrace.TraceIDRatioBased(config.ratio()),
		logger: config.Logger, warnings: rate.Sometimes{Interval: time.Minute},
		queue: make(chan *audit.Record, queueCalls), closing: make(chan struct{}), abort: abort,
	}
	e.running.Go(func() { e.run(ctx) })
	return e, nil
}

// Samples reports whether a trace that starts here is recorded. Hubs with the same ratio agree.
func (e *Exporter) Samples(trace [16]byte) bool {
	return e.sampler.ShouldSample(sdktrace.SamplingParameters{TraceID: trace}).Decision == sdktrace.RecordAndSample
}

// Write queues the spans of a call, if its trace is sampled. It never waits.
func (e *Exporter) Write(record *audit.Record) {
	if !record.Traceparent.IsSampled() {
		return
	}
	kept := *record
	// Detail may quote the payload.
	kept.Payload, kept.Response, kept.Detail = nil, nil, ""
	kept.Rules, kept.Attempts = slices.Clone(record.Rules), slices.Clone(record.Attempts)
	select {
	case e.queue <- &kept:
	default:
		e.dropped.Add(uint64(1 + len(record.Attempts)))
	}
}

// Counts may be called at any time.
func (e *Exporter) Counts() Counts {
	return Counts{Sent: e.sent.Load(), Dropped: e.dropped.Load(), Failed: e.failed.Load()}
}

// Close sends what is queued, for up to two seconds.
func (e *Exporter) Close() {
	close(e.closing)
	defer e.abort()
	defer time.AfterFunc(closeTimeout, e.abort).Stop()
	e.running.Wait()
}

func (e *Exporter) run(ctx context.Context) {
	for more := true; ctx.Err() == nil && (more || len(e.queue) > 0); {
		var batch []*tracepb.Span
		if batch, more = e.gather(); len(batch) > 0 {
			e.send(ctx, batch)
		}
	}
}

// gather returns the spans for one request, and false once the exporter is closing.
func (e *Exporter) gather() (batch []*tracepb.Span, more bool) {
	var due <-chan time.Time
	for calls := 0; calls < batchCalls; {
		select {
		case record := <-e.queue:
			if batch, calls = appendSpans(batch, record), calls+1; due == nil {
				due = time.After(batchDelay)
			}
		case <-due:
			return batch, true
		case <-e.closing:
			if len(e.queue) == 0 {
				return batch, false
			}
		}
	}
	return batch, true
}

func (e *Exporter) send(ctx context.Context, batch []*tracepb.Span) {
	err := e.client.UploadTraces(ctx, []*tracepb.ResourceSpans{{
		Resource: e.resource, ScopeSpans: []*tracepb.ScopeSpans{{Scope: scope(), Spans: batch}},
	}})
	if err == nil {
		e.sent.Add(uint64(len(batch)))
		return
	}
	e.failed.Add(uint64(len(batch)))
	e.warnings.Do(func() {
		e.logger.Warn("spans are lost: check that the tracing endpoint takes OTLP over HTTP (usually port 4318), and its headers", "error", brief(err))
	})
}

// brief cuts an error that quotes the receiver's whole answer.
func brief(err error) string {
	const maxBytes = 300
	text := err.Error()
	return text[:min(len(text), maxBytes)]
}
