// Package telemetry holds a hub's Prometheus metrics and serves them, with its
// health checks, on the operations port.
package telemetry

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
)

const (
	prefix = "reach_"

	// MaxServices is how many services have series of their own.
	MaxServices = 2000
	maxStatuses = 64 // for each service

	// The brackets keep these labels apart from every valid name.
	unknownLabel = "(unknown)"
	otherLabel   = "(other)"
)

// Metrics is one hub's metrics, on a registry of its own. It is safe for concurrent use.
type Metrics struct {
	registry  *prometheus.Registry
	calls     *prometheus.CounterVec
	durations *prometheus.HistogramVec

	// Observe reads without a lock: a change, made under mu, replaces what it changes.
	mu       sync.Mutex
	services atomic.Pointer[map[string]*serviceSeries]
}

type serviceSeries struct {
	label    string
	duration prometheus.Observer
	statuses atomic.Pointer[[]statusSeries]
}

type statusSeries struct {
	label string
	calls prometheus.Counter
}

// New returns the call metrics together with those of the Go runtime and the process.
func New() *Metrics {
	m := &Metrics{
		registry: prometheus.NewRegistry(),
		calls: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: prefix + "calls_total",
			Help: "Calls finished, by service and by status: ok or the error's reason.",
		}, []string{"service", "status"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    prefix + "call_duration_seconds",
			Help:    "Time from receiving a call to answering it, by service.",
			Buckets: []float64{.00025, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300},
		}, []string{"service"}),
	}
	m.services.Store(&map[string]*serviceSeries{})
	m.registry.MustRegister(m.calls, m.durations,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Observe counts one finished call. Pass "" for a service that is not in the
// catalog: it is labelled "(unknown)". Services beyond 2,000 share "(other)".
func (m *Metrics) Observe(service, status string, cost time.Duration) {
	if service == "" {
		service = unknownLabel
	}
	series, _ := m.findService(service)
	if series == nil {
		series = m.addService(service)
	}
	calls, _ := series.findStatus(status)
	if calls == nil {
		calls = m.addStatus(series, status)
	}
	calls.Inc()
	series.duration.Observe(float64(cost) / float64(time.Second))
}

// Forget drops the series of a service that has left the catalog.
func (m *Metrics) Forget(service string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	services := *m.services.Load()
	series := services[service]
	if series == nil {
		return
	}
	services = maps.Clone(services)
	delete(services, service)
	m.services.Store(&services)
	m.durations.DeleteLabelValues(series.label)
	for _, status := range *series.statuses.Load() {
		m.calls.DeleteLabelValues(series.label, status.label)
	}
}

// findService returns the series that service counts in, if it exists, and its name.
func (m *Metrics) findService(service string) (*serviceSeries, string) {
	services := *m.services.Load()
	if series := services[service]; series != nil || len(services) < MaxServices || service == unknownLabel {
		return series, service
	}
	return services[otherLabel], otherLabel
}

func (m *Metrics) addService(service string) *serviceSeries {
	m.mu.Lock()
	defer m.mu.Unlock()
	series, name := m.findService(service)
	if series != nil {
		return series
	}
	series = &serviceSeries{label: labelValue(name)}
	series.duration = m.durations.WithLabelValues(series.label)
	series.statuses.Store(new([]statusSeries))
	services := maps.Clone(*m.services.Load())
	services[series.label] = series
	m.services.Store(&services)
	return series
}

// findStatus returns the counter that status counts in, if it exists, and its name.
func (s *serviceSeries) findStatus(status string) (prometheus.Counter, string) {
	statuses := *s.statuses.Load()
	for i := range statuses {
		if statuses[i].label == status {
			return statuses[i].calls, status
		}
	}
	if len(statuses) >= maxStatuses && status != otherLabel {
		return s.findStatus(otherLabel)
	}
	return nil, status
}

func (m *Metrics) addStatus(series *serviceSeries, status string) prometheus.Counter {
	m.mu.Lock()
	defer m.mu.Unlock()
	calls, name := series.findStatus(status)
	if calls != nil {
		return calls
	}
	added := statusSeries{label: labelValue(name)}
	added.calls = m.calls.WithLabelValues(series.label, added.label)
	series.statuses.Store(new(append(slices.Clip(*series.statuses.Load()), added)))
	return added.calls
}

// labelValue returns a copy of s that Prometheus accepts.
func labelValue(s string) string { return strings.Clone(strings.ToValidUTF8(s, "\uFFFD")) }
