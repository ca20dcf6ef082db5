package trace

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/transport/wire"
)

// maxDepth is twice what hubs allow a chain. Only made-up contexts nest deeper,
// and the calls beyond it are shown as detached.
const maxDepth = 32

// Build arranges the records of a trace as a tree. Each call appears once, with
// a hop for each record of it; calls on one level are in order of their start.
func Build(traceID string, all Part) wire.Trace {
	t := wire.Trace{TraceID: traceID, TraceGaps: all.TraceGaps}
	if len(all.Entries) == 0 {
		return t
	}
	entries := slices.Clone(all.Entries)
	slices.SortStableFunc(entries, func(a, b audit.Entry) int { return a.Time.Compare(b.Time) })
	t.Start = entries[0].Time

	nodes, bySpan := mergeHops(entries, t.Start)
	var roots []*node
	for _, n := range nodes {
		t.CostMS = max(t.CostMS, sum(n.StartMS, n.CostMS))
		if parent := bySpan[n.parent]; parent != nil {
			parent.children = append(parent.children, n)
		} else {
			roots = append(roots, n)
		}
	}
	for _, n := range slices.Concat(roots, nodes) {
		if !n.placed {
			n.Detached = n.parent != ""
			t.Calls = append(t.Calls, n.place(1))
		}
	}
	slices.SortStableFunc(t.Calls, func(a, b *wire.TraceCall) int { return cmp.Compare(a.StartMS, b.StartMS) })
	return t
}

type node struct {
	wire.TraceCall
	parent   string
	children []*node
	placed   bool
}

// mergeHops makes one node of a call's records, and maps each record's span to it.
func mergeHops(entries []audit.Entry, start time.Time) (nodes []*node, bySpan map[string]*node) {
	bySpan = map[string]*node{}
	for _, forwarded := range []bool{false, true} {
		for i := range entries {
			e := &entries[i]
			if e.Forwarded != forwarded {
				continue
			}
			hop, n := hopOf(e, start), bySpan[e.Parent]
			if n == nil || !forwarded {
				n = &node{parent: e.Parent, TraceCall: wire.TraceCall{
					RequestID: e.RequestID, From: e.From, To: e.To, Operation: e.Operation, Capability: e.Capability, Version: e.Version,
					Status: e.Status, Executed: e.Executed, Detail: e.Detail, StartMS: hop.StartMS, CostMS: e.CostMS,
				}}
				nodes = append(nodes, n)
			}
			n.Hops, n.Intent = append(n.Hops, hop), cmp.Or(n.Intent, e.Intent)
			if len(e.Payload)+len(e.Response) > 0 {
				n.Payload, n.Response = e.Payload, e.Response
			}
			if e.Span != "" {
				bySpan[e.Span] = n
			}
		}
	}
	return nodes, bySpan
}

func hopOf(e *audit.Entry, start time.Time) wire.TraceHop {
	hop := wire.TraceHop{
		Region: e.Region, Hub: e.Hub, Span: e.Span, Via: e.Via, Forwarded: e.Forwarded, Status: e.Status,
		StartMS: float64(e.Time.Sub(start).Microseconds()) / 1000, CostMS: e.CostMS, Rules: e.Rules,
	}
	for _, attempt := range e.Attempts {
		attempt.StartMS, attempt.Region = sum(hop.StartMS, attempt.StartMS), cmp.Or(attempt.Region, e.Region)
		hop.Attempts = append(hop.Attempts, wire.TraceAttempt(attempt))
	}
	return hop
}

// sum adds milliseconds, and keeps them whole microseconds.
func sum(a, b float64) float64 { return math.Round((a+b)*1000) / 1000 }

func (n *node) place(depth int) *wire.TraceCall {
	n.placed = true
	for _, child := range n.children {
		if !child.placed && depth < maxDepth {
			n.Calls = append(n.Calls, child.place(depth+1))
		}
	}
	return &n.TraceCall
}
