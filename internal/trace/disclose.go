package trace

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/transport/wire"
)

// clockSlack is how far the clocks of one region's hubs are taken to differ.
const clockSlack = 50 * time.Millisecond

// Disclose narrows the part that region has to what it shows the region named
// asker: the calls in which asker took part, and those related to them. If one
// of the former ran, the trace has passed through asker and the rest is shown too.
//
// Callers choose trace ids, so sharing one opens no call's content. Spans are
// random and travel only with their calls, so the asker shows those it knows.
func Disclose(part Part, region, asker string, spans []string) Part {
	known := map[string]bool{}
	for _, span := range spans {
		known[span] = span != ""
	}
	var shown, hidden []record
	passedThrough := false
	for _, r := range classify(part.Entries) {
		// A caller's own region may also read what it did here as a visitor.
		byAsker := strings.HasSuffix(r.From, "@"+asker) && (r.Forwarded || len(spans) > 0)
		toAsker := slices.ContainsFunc(r.Attempts, func(a audit.EntryAttempt) bool { return a.Region == asker })
		if byAsker || toAsker || known[r.Span] || known[r.Parent] {
			shown = append(shown, r)
			passedThrough = passedThrough || toAsker || r.Executed != string(wire.No)
		} else {
			hidden = append(hidden, r)
		}
	}
	for i := 0; i < len(shown); i++ {
		hidden = slices.DeleteFunc(hidden, func(r record) bool {
			related := r.relatesTo(shown[i])
			if related {
				shown = append(shown, r)
			}
			return related
		})
	}
	if passedThrough {
		for _, r := range hidden {
			shown = append(shown, r.withoutContent())
		}
		hidden = nil
	}
	disclosed := Part{TraceGaps: wire.TraceGaps{Unreachable: part.Unreachable}}
	for _, r := range shown {
		disclosed.Entries = append(disclosed.Entries, *r.Entry)
	}
	if len(shown)+len(spans) > 0 {
		disclosed.Truncated = part.Truncated
		if len(hidden) > 0 {
			disclosed.Withheld = []string{region}
		}
	}
	return disclosed
}

type record struct {
	*audit.Entry
	// outermost marks a call that its caller began, rather than made while serving another.
	outermost bool
}

// withoutContent leaves out all that tells of a call's payload or response,
// and hides the spans with which the asker could come back for that.
func (r record) withoutContent() record {
	e := *r.Entry
	e.Payload, e.PayloadDigest, e.Response, e.ResponseDigest, e.Detail, e.Chain, e.Raw = nil, "", nil, "", "", "", nil
	e.Span, e.Parent = disguise(e.Span), disguise(e.Parent)
	return record{Entry: &e}
}

// disguise keeps equal spans equal, so that calls still nest.
func disguise(span string) string {
	if span == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(span))
	return hex.EncodeToString(sum[:8])
}

// holdsBack reports whether more spans might open more of a disclosed part. Every stored record has a chain.
func (p Part) holdsBack() bool {
	return len(p.Withheld) > 0 || slices.ContainsFunc(p.Entries, func(e audit.Entry) bool { return e.Chain == "" })
}

func classify(entries []audit.Entry) []record {
	records := make([]record, len(entries))
	for i := range entries {
		records[i].Entry = &entries[i]
	}
	for i, r := range records {
		records[i].outermost = r.Parent == "" && !slices.ContainsFunc(records, r.mayBeInside)
	}
	return records
}

func (r record) relatesTo(other record) bool {
	return r.isChildOf(other) || other.isChildOf(r) || r.mayBeInside(other) || other.mayBeInside(r) ||
		r.outermost && other.outermost && r.From == other.From
}

func (r record) isChildOf(other record) bool { return r.Parent != "" && r.Parent == other.Span }

// mayBeInside recognises the nested call of a provider that passes on the trace
// id or the request id, but not the context.
func (r record) mayBeInside(outer record) bool {
	return r.Parent == "" && r.CostMS <= outer.CostMS && len(outer.Attempts) > 0 && r.From != outer.From &&
		r.Time.After(outer.Time.Add(-clockSlack)) && r.Time.Before(outer.End().Add(clockSlack)) &&
		!strings.Contains(r.From, "@")
}
