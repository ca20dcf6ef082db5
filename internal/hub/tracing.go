package hub

import (
	"fmt"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/internal/telemetry/spans"
	"github.com/agent-reach/reach/router"
)

// trace has the router's calls exported as spans, if there is a receiver for them.
func (h *Hub) trace(routing *router.Config) error {
	c := h.config
	exporter, err := spans.Start(spans.Config{
		Node: c.Node, Region: c.Region, Logger: h.parts.Logger,
		Endpoint: c.Tracing.Endpoint, HeadersFile: c.Tracing.HeadersFile, SampleRatio: c.Tracing.SampleRatio,
	})
	if err != nil {
		return fmt.Errorf("tracing: %w", err)
	}
	counts := func() spans.Counts { return spans.Counts{} }
	if exporter != nil {
		h.onStop(exporter.Close)
		routing.Audit, routing.Sampler, counts = tracedAudit{routing.Audit, exporter}, exporter.Samples, exporter.Counts
	}
	h.metrics.CounterVec("spans_total", "Spans, by outcome: sent, dropped from a full queue, or failed at the receiver.", []string{"outcome"},
		func(emit func(float64, ...string)) {
			n := counts()
			emit(float64(n.Sent), "sent")
			emit(float64(n.Dropped), "dropped")
			emit(float64(n.Failed), "failed")
		})
	return nil
}

// tracedAudit hands each record to the exporter too.
type tracedAudit struct {
	router.Audit
	exporter *spans.Exporter
}

func (t tracedAudit) Write(record *audit.Record) {
	t.exporter.Write(record)
	t.Audit.Write(record)
}
