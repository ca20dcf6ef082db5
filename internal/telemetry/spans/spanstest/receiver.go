// Package spanstest is an OTLP/HTTP receiver for tests.
package spanstest

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// Span is a span as it arrived, with its ids in hex.
type Span struct {
	*tracepb.Span
	Trace, ID, Parent string
	// Values holds the attributes of the span and of its resource.
	Values map[string]string
	// Header is that of the request.
	Header http.Header
}

// Receiver keeps the spans that are posted to /v1/traces.
type Receiver struct {
	URL string

	mu    sync.Mutex
	spans []Span
}

// Start starts a receiver on loopback, until the test ends.
func Start(t testing.TB) *Receiver {
	r, mux := &Receiver{}, http.NewServeMux()
	mux.HandleFunc("POST /v1/traces", r.receive)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

func (r *Receiver) receive(w http.ResponseWriter, request *http.Request) {
	var export collectorpb.ExportTraceServiceRequest
	body, err := io.ReadAll(request.Body)
	if err != nil || request.Header.Get("Content-Type") != "application/x-protobuf" || proto.Unmarshal(body, &export) != nil {
		http.Error(w, "not OTLP", http.StatusBadRequest)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, resource := range export.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				values := map[string]string{}
				for _, pair := range slices.Concat(resource.GetResource().GetAttributes(), span.GetAttributes()) {
					values[pair.GetKey()] = pair.GetValue().GetStringValue()
				}
				r.spans = append(r.spans, Span{
					Span: span, Values: values, Header: request.Header,
					Trace: hex.EncodeToString(span.GetTraceId()), ID: hex.EncodeToString(span.GetSpanId()), Parent: hex.EncodeToString(span.GetParentSpanId()),
				})
			}
		}
	}
}

// Spans returns what has arrived of a trace, or of all if trace is empty.
func (r *Receiver) Spans(trace string) []Span {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.spans), func(s Span) bool { return trace != "" && s.Trace != trace })
}
