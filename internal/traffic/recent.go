package traffic

import (
	"slices"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/transport/wire"
)

const maxRecent = 50

// Recent returns the latest calls in one hub's log that pass a filter.
func Recent(log *audit.Log, filter audit.Filter) (calls []wire.RecentCall, err error) {
	filter.Traced = true
	entries, _, err := log.Last(filter, maxRecent)
	for i := range entries {
		e := &entries[i]
		calls = append(calls, wire.RecentCall{
			Time: e.Time, TraceID: e.TraceID, From: e.From, Capability: e.Capability, Status: e.Status, CostMS: e.CostMS, Hub: e.Hub,
		})
	}
	return calls, err
}

// Newest picks the latest of several hubs' calls, newest first.
func Newest(parts [][]wire.RecentCall) []wire.RecentCall {
	calls := slices.Concat(parts...)
	slices.SortStableFunc(calls, func(a, b wire.RecentCall) int { return b.Time.Compare(a.Time) })
	return calls[:min(len(calls), maxRecent)]
}
