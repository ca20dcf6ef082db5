// Package traffic sums up who calls whom. It reads the audit log when asked,
// so that calls pay nothing for it.
package traffic

import (
	"cmp"
	"slices"
	"time"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	defaultWindow = time.Minute
	maxFlows      = 500
	statusOK      = "ok"
)

// Count sums up the calls in one hub's log.
func Count(log *audit.Log, query wire.TrafficQuery) (wire.Traffic, error) {
	sum := tally{flows: map[pair]*wire.Flow{}}
	since := time.Now().Add(-query.Window.Or(defaultWindow))
	err := log.Survey(since, func(e *audit.Entry, weight float64) {
		sum.Sampled = sum.Sampled || weight > 1
		if e.Action != "" {
			return
		}
		counts := wire.CallCounts{Calls: weight * float64(max(e.Count, 1))}
		if e.Status == statusOK {
			counts.CostMS = weight * e.CostMS
		} else {
			counts.Errors = map[string]float64{e.Status: counts.Calls}
		}
		add(&sum.Total, counts)
		add(sum.flow(e.From, cmp.Or(e.To, e.Capability)), counts)
	})
	return sum.result(), err
}

// Join adds up the counts of several hubs.
func Join(parts []wire.Traffic) wire.Traffic {
	sum := tally{flows: map[pair]*wire.Flow{}}
	for _, part := range parts {
		sum.Sampled, sum.Truncated = sum.Sampled || part.Sampled, sum.Truncated || part.Truncated
		add(&sum.Total, part.Total)
		for _, flow := range part.Flows {
			add(sum.flow(flow.From, flow.To), flow.CallCounts)
		}
	}
	return sum.result()
}

type pair struct{ from, to string }

// tally is a [wire.Traffic] whose flows are still being counted.
type tally struct {
	wire.Traffic
	flows map[pair]*wire.Flow
}

func (t *tally) flow(from, to string) *wire.CallCounts {
	key := pair{from, to}
	if t.flows[key] == nil {
		t.flows[key] = &wire.Flow{From: from, To: to}
	}
	return &t.flows[key].CallCounts
}

func (t *tally) result() wire.Traffic {
	for _, flow := range t.flows {
		t.Flows = append(t.Flows, *flow)
	}
	slices.SortFunc(t.Flows, func(a, b wire.Flow) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
	if len(t.Flows) > maxFlows {
		t.Flows, t.Truncated = t.Flows[:maxFlows], true
	}
	return t.Traffic
}

func add(sum *wire.CallCounts, more wire.CallCounts) {
	sum.Calls += more.Calls
	sum.CostMS += more.CostMS
	for reason, count := range more.Errors {
		if sum.Errors == nil {
			sum.Errors = map[string]float64{}
		}
		sum.Errors[reason] += count
	}
}
