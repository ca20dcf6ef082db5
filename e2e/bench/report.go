package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/prometheus/procfs"
)

// result is one run of one side.
type result struct {
	tally
	serverCPU, clientCPU time.Duration
}

func (r result) rate() float64 { return float64(r.Calls) / r.Elapsed.Seconds() }

// cpuTime is what processes have used so far. It is zero where there is no /proc.
func cpuTime(pids []int) (total time.Duration) {
	for _, pid := range pids {
		process, err := procfs.NewProc(pid)
		if err != nil {
			return 0
		}
		stat, err := process.Stat()
		if err != nil {
			return 0
		}
		total += time.Duration(stat.CPUTime() * float64(time.Second))
	}
	return total
}

// report prints each measure's median for both sides, and their ratio.
func report(out io.Writer, sc scenario, s settings, ours, peer []result) error {
	microseconds := func(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
	measures := []struct {
		name, format string
		of           func(result) float64
	}{
		{"calls/s", "%.0f", result.rate},
		{"p50 (µs)", "%.0f", func(r result) float64 { return microseconds(r.P50) }},
		{"p99 (µs)", "%.0f", func(r result) float64 { return microseconds(r.P99) }},
		{"server CPU per call (µs)", "%.1f", func(r result) float64 { return microseconds(r.serverCPU) / float64(r.Calls) }},
		{"client CPU per call (µs)", "%.1f", func(r result) float64 { return microseconds(r.clientCPU) / float64(r.Calls) }},
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "\n%s\n%d connections x %d in flight, %d responders, %d B; median of %d runs of %s; %s/%s, %d CPUs, %s\n\n",
		sc.title, s.load.Connections, s.load.InFlight, s.load.Responders, s.load.PayloadBytes, s.runs, s.load.Duration,
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	fmt.Fprintf(table, "\t%s\t%s\t%[1]s/%[2]s\n", sc.ours.name, sc.peer.name)
	for _, m := range measures {
		if a, b := median(ours, m.of), median(peer, m.of); b > 0 {
			fmt.Fprintf(table, "%s\t"+m.format+"\t"+m.format+"\t%.2fx\n", m.name, a, b, a/b)
		}
	}
	return table.Flush()
}

func median(results []result, of func(result) float64) float64 {
	values := make([]float64, len(results))
	for i, r := range results {
		values[i] = of(r)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
