package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
)

// measure is one figure of a run.
type measure struct {
	name, unit string
	// cost says that less is better.
	cost bool
	of   func(result) float64
}

var (
	callRate  = measure{"calls/s", "/s", false, func(r result) float64 { return r.CallsPerSecond }}
	p50       = measure{"p50 (µs)", " µs", true, func(r result) float64 { return r.P50MS * 1e3 }}
	p99       = measure{"p99 (µs)", " µs", true, func(r result) float64 { return r.P99MS * 1e3 }}
	serverCPU = measure{"server CPU/call (µs)", " µs", true, func(r result) float64 { return r.perCall(r.serverCPU) }}
	clientCPU = measure{"client CPU/call (µs)", " µs", true, func(r result) float64 { return r.perCall(r.clientCPU) }}
)

func (r result) perCall(cpu time.Duration) float64 { return cpu.Seconds() * 1e6 / float64(r.Calls) }

// outcome is every run of a scenario.
type outcome struct {
	scenario
	// rate is that of an open loop.
	rate float64
	// results are keyed by the side's name.
	results map[string][]result
}

func (o outcome) median(side string, m measure) float64 {
	var values []float64
	for _, r := range o.results[side] {
		values = append(values, m.of(r))
	}
	return testbed.Median(values)
}

// shareOfFirst is a side's rate as a part of the first side's.
func (o outcome) shareOfFirst(side string) float64 {
	return o.median(side, callRate) / o.median(o.sides[0].name, callRate)
}

func (o outcome) print(out io.Writer) {
	fmt.Fprintf(out, "\n%s: %d connections x %d in flight, %d B; median of %d runs of %s\n",
		o.name, o.shape.Connections, o.shape.InFlight, o.shape.PayloadBytes, o.runs, o.duration)
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', tabwriter.AlignRight)
	measures := []measure{callRate, p50, p99, serverCPU, clientCPU}
	for _, m := range measures {
		fmt.Fprintf(table, "\t%s", m.name)
	}
	fmt.Fprintf(table, "\tof %s", o.sides[0].name)
	for _, sd := range o.sides {
		fmt.Fprintf(table, "\t\n%s", sd.name)
		for _, m := range measures {
			fmt.Fprintf(table, "\t%.1f", o.median(sd.name, m))
		}
		fmt.Fprintf(table, "\t%.2f", o.shareOfFirst(sd.name))
	}
	fmt.Fprintln(table, "\t")
	_ = table.Flush() // It fails only if out does.
}

// comparison is a target with what was measured for it.
type comparison struct {
	target
	scenario, peerTitle string
	ours, peer          float64
}

// ratio is how many times better ours is.
func (c comparison) ratio() float64 {
	if c.measure.cost {
		return c.peer / c.ours
	}
	return c.ours / c.peer
}

func (c comparison) missed() bool { return c.ratio() < c.floor }

// compare returns the targets of which both sides were measured.
func compare(outcomes []outcome) (all []comparison) {
	for _, o := range outcomes {
		for _, t := range o.targets {
			peer := slices.IndexFunc(o.sides, func(sd side) bool { return sd.name == t.beside })
			if ours := o.sides[0]; peer > 0 && !ours.peer {
				all = append(all, comparison{t, o.name, o.sides[peer].title, o.median(ours.name, t.measure), o.median(t.beside, t.measure)})
			}
		}
	}
	return all
}

// verdict prints each comparison, and fails if any is below its floor.
func verdict(out io.Writer, outcomes []outcome) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	var missed []string
	for _, c := range compare(outcomes) {
		fmt.Fprintf(table, "\n%s\t%s\tbeside %s\t%.2fx\t", c.scenario, c.title, c.peerTitle, c.ratio())
		if c.floor > 0 {
			fmt.Fprintf(table, "floor %gx, goal %gx", c.floor, c.goal)
		}
		if c.missed() {
			fmt.Fprint(table, "   MISSED")
			missed = append(missed, c.scenario)
		}
	}
	fmt.Fprintln(table)
	if err := table.Flush(); err != nil || missed == nil {
		return err
	}
	return fmt.Errorf("below the floor: %s", strings.Join(slices.Compact(missed), ", "))
}
