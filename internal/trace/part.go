// Package trace turns audit records from many hubs into the tree of one trace:
// what each hub contributes, what a region shows another, and how it prints.
package trace

import (
	"context"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/transport/wire"
)

// Part is what a hub, or a whole region, has of a trace.
type Part struct {
	Entries []audit.Entry `json:"entries"`
	wire.TraceGaps
}

// Read returns the part that is in the log of the named hub.
func Read(log *audit.Log, hub string, query wire.TraceQuery) (part Part, err error) {
	if part.Entries, err = log.Trace(query.TraceID); audit.ReachesTraceLimit(part.Entries) {
		part.Truncated = []string{hub}
	}
	for i := range part.Entries {
		if e := &part.Entries[i]; query.Payloads {
			e.Payload, e.Response = sendable(e.Payload), sendable(e.Response)
		} else {
			e.Payload, e.Response = nil, nil
		}
	}
	return part, err
}

// sendable turns a sample that repeats a key, which no message may, into a string.
func sendable(sample jsontext.Value) jsontext.Value {
	if len(sample) > 0 && !sample.IsValid() {
		sample, _ = jsontext.AppendQuote(nil, sample) // The log holds valid UTF-8.
	}
	return sample
}

// Join returns all parts as one.
func Join(parts ...Part) (all Part) {
	for _, part := range parts {
		all.Entries = append(all.Entries, part.Entries...)
		all.Unreachable = append(all.Unreachable, part.Unreachable...)
		all.Truncated = append(all.Truncated, part.Truncated...)
		all.Withheld = append(all.Withheld, part.Withheld...)
	}
	return all
}

// Missing is the part of hubs that could not be asked.
func Missing(region string, err error, hubs ...string) (part Part) {
	for _, hub := range hubs {
		part.Unreachable = append(part.Unreachable, wire.UnreachableHub{Hub: hub, Region: region, Problem: wire.Classify(err).Message})
	}
	return part
}

// spans lists the spans that the part's records have or refer to.
func (p Part) spans() (spans []string) {
	for i := range p.Entries {
		spans = append(spans, p.Entries[i].Span, p.Entries[i].Parent)
	}
	slices.Sort(spans)
	return slices.DeleteFunc(slices.Compact(spans), func(span string) bool { return span == "" })
}

// Complete adds to a region's own part what the other regions show it. They are
// asked at once; one that held something back is asked again while the others'
// answers bring new spans, since a chain can reach it by way of a third.
func Complete(ctx context.Context, home Part, regions []string, ask func(ctx context.Context, region string, spans []string) Part) Part {
	parts, shown := make([]Part, len(regions)), make([]int, len(regions))
	all := home
	for first := true; ctx.Err() == nil || first; first = false {
		var asking sync.WaitGroup
		spans, asked := all.spans(), false
		for i, region := range regions {
			if !first && (!parts[i].holdsBack() || len(spans) <= shown[i]) {
				continue
			}
			asked, shown[i] = true, len(spans)
			asking.Go(func() {
				answer := ask(ctx, region, spans)
				if len(answer.Entries) < len(parts[i].Entries) {
					answer.Entries = parts[i].Entries // A hub was lost in between.
				}
				parts[i] = answer
			})
		}
		if asking.Wait(); !asked {
			break
		}
		all = Join(home, Join(parts...))
	}
	return all
}
