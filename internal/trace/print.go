package trace

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/transport/wire"
)

// Print writes a trace for people: a row for each call, hop and attempt, then
// notes on what is too long for a row, then what the trace may lack.
func Print(w io.Writer, t wire.Trace, indent string) {
	p := printer{table: display.NewTable("CALL", "REGION", "HUB", "STATUS", "START", "TIME", "RULES")}
	for _, call := range t.Calls {
		p.add(p.callRow(call), "", "")
	}
	p.table.Indent = indent
	say := func(line string) { fmt.Fprintln(w, indent+display.Escape(line)) }
	say(fmt.Sprintf("Trace %s began at %s and took %s.", t.TraceID, t.Start.Format(time.RFC3339Nano), millis(t.CostMS)))
	fmt.Fprintln(w)
	p.table.Print(w)
	for _, lines := range [][]string{p.notes, Gaps(t.TraceGaps)} {
		if len(lines) > 0 {
			fmt.Fprintln(w)
		}
		for _, line := range lines {
			say(line)
		}
	}
}

// Gaps says in sentences what a trace may lack.
func Gaps(gaps wire.TraceGaps) (lines []string) {
	for _, h := range gaps.Unreachable {
		lines = append(lines, fmt.Sprintf("Could not ask hub %s of region %s, so its records are missing: %s", h.Hub, h.Region, h.Problem))
	}
	for _, hub := range gaps.Truncated {
		lines = append(lines, fmt.Sprintf("The trace is cut short: hub %s gave only its newest records. `reach audit export` has them all.", hub))
	}
	for _, region := range gaps.Withheld {
		lines = append(lines, fmt.Sprintf("Region %s has unrelated calls with this trace id. Its own admins and auditors can see them.", region))
	}
	return lines
}

type printer struct {
	table *display.Table
	notes []string
	noted int
}

type row struct {
	label, region, hub, status string
	startMS, costMS            float64
	rules                      []string
	below                      []row
}

// add writes r after the branch that leads to it. The rows below it start with trunk.
func (p *printer) add(r row, branch, trunk string) {
	p.table.Add(branch+r.label, r.region, r.hub, r.status, "+"+millis(r.startMS), millis(r.costMS), r.rules)
	for i, child := range r.below {
		if i < len(r.below)-1 {
			p.add(child, trunk+"├ ", trunk+"│ ")
		} else {
			p.add(child, trunk+"└ ", trunk+"  ")
		}
	}
}

func (p *printer) callRow(call *wire.TraceCall) row {
	target := call.Capability
	if call.To != "" && call.Operation != "" {
		target = call.To + "." + call.Operation
	}
	label := call.From + " → " + target
	if call.Intent != "" {
		label += " (" + call.Intent + ")"
	}
	r := hopRow(label+p.note(call), call.Hops[0])
	for _, hop := range call.Hops[1:] {
		r.below = append(r.below, hopRow("received in "+hop.Region, hop))
	}
	for _, nested := range call.Calls {
		r.below = append(r.below, p.callRow(nested))
	}
	return r
}

func hopRow(label string, hop wire.TraceHop) row {
	r := row{label: label, region: hop.Region, hub: hop.Hub, status: hop.Status, startMS: hop.StartMS, costMS: hop.CostMS, rules: hop.Rules}
	for i, a := range hop.Attempts {
		to := cmp.Or(a.Instance, "no instance")
		if a.Region != hop.Region {
			to = "forward to " + a.Region
		}
		r.below = append(r.below, row{
			label: fmt.Sprintf("attempt %d: %s", i+1, to), region: a.Region, hub: a.Hub, status: a.Status, startMS: a.StartMS, costMS: a.CostMS,
		})
	}
	return r
}

// note files what there is to say of a call, and returns the mark that refers to it.
func (p *printer) note(call *wire.TraceCall) (mark string) {
	var detached string
	if call.Detached {
		detached = "the record that leads to it is missing; that call may still be running"
	}
	for _, fact := range [][2]string{
		{"detached", detached}, {"executed", call.Executed}, {"detail", call.Detail},
		{"payload", string(call.Payload)}, {"response", string(call.Response)},
	} {
		if fact[1] == "" {
			continue
		}
		lead := strings.Repeat(" ", len(mark))
		if mark == "" {
			p.noted++
			mark = fmt.Sprintf(" [%d]", p.noted)
			lead = mark
		}
		p.notes = append(p.notes, lead[1:]+" "+fact[0]+": "+fact[1])
	}
	return mark
}

func millis(ms float64) string { return display.Milliseconds(audit.Millis(ms)) }
