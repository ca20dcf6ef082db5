package telemetry

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
)

// Gauge adds a gauge that is read at each scrape. See [Metrics.GaugeVec].
func (m *Metrics) Gauge(name, help string, read func() float64) {
	m.GaugeVec(name, help, nil, func(emit func(float64, ...string)) { emit(read()) })
}

// GaugeVec adds a labelled gauge. At each scrape, possibly several at once, read
// emits one value for each set of labels. The name gains "reach_" if it lacks
// it. A repeated or invalid name is a programming error, and panics.
func (m *Metrics) GaugeVec(name, help string, labels []string, read func(emit func(value float64, labelValues ...string))) {
	m.observe(prometheus.GaugeValue, name, help, labels, read)
}

// CounterVec is [Metrics.GaugeVec] for values that only rise.
func (m *Metrics) CounterVec(name, help string, labels []string, read func(emit func(value float64, labelValues ...string))) {
	m.observe(prometheus.CounterValue, name, help, labels, read)
}

func (m *Metrics) observe(kind prometheus.ValueType, name, help string, labels []string, read func(emit func(float64, ...string))) {
	name = prefix + strings.TrimPrefix(name, prefix)
	m.registry.MustRegister(gauge{desc: prometheus.NewDesc(name, help, labels, nil), kind: kind, read: read})
}

type gauge struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
	read func(emit func(float64, ...string))
}

func (g gauge) Describe(descs chan<- *prometheus.Desc) { descs <- g.desc }

func (g gauge) Collect(metrics chan<- prometheus.Metric) {
	g.read(func(value float64, labelValues ...string) {
		metric, err := prometheus.NewConstMetric(g.desc, g.kind, value, labelValues...)
		if err != nil {
			metric = prometheus.NewInvalidMetric(g.desc, err)
		}
		metrics <- metric
	})
}
