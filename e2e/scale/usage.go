//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/sleep"
)

// cpuTime is what the hubs have used so far, in the kernel and outside it.
func cpuTime(hubs ...*testbed.Hub) (total time.Duration, err error) {
	for _, hub := range hubs {
		// This is clock_getcpuclockid(3), which is finer than the ticks in /proc.
		var used unix.Timespec
		if err := unix.ClockGettime(int32(^hub.PID()<<3|2), &used); err != nil {
			return 0, fmt.Errorf("the CPU time of hub %s: %w", hub.Node, err)
		}
		total += time.Duration(used.Nano())
	}
	return total, nil
}

// cost is the time that some work took, and the hubs' CPU time meanwhile.
type cost struct{ elapsed, cpu time.Duration }

func (c cost) percentOfCore() float64 { return 100 * c.cpu.Seconds() / c.elapsed.Seconds() }

func costOf(work func() error, hubs ...*testbed.Hub) (cost, error) {
	before, err := cpuTime(hubs...)
	if err != nil {
		return cost{}, err
	}
	began := time.Now()
	if err := work(); err != nil {
		return cost{}, err
	}
	after, err := cpuTime(hubs...)
	return cost{time.Since(began), after - before}, err
}

// costOfRest is the cost of doing nothing for d.
func costOfRest(ctx context.Context, d time.Duration, hubs ...*testbed.Hub) (cost, error) {
	return costOf(func() error { return rest(ctx, d) }, hubs...)
}

func rest(ctx context.Context, d time.Duration) error {
	sleep.For(ctx, d)
	return ctx.Err()
}

// residentBytes is that of the largest of the hubs.
func residentBytes(hubs ...*testbed.Hub) (most float64, err error) {
	for _, hub := range hubs {
		process, err := procfs.NewProc(hub.PID())
		if err != nil {
			return 0, err
		}
		status, err := process.NewStatus()
		if err != nil {
			return 0, err
		}
		most = max(most, float64(status.VmRSS))
	}
	return most, nil
}

// profile starts a profile of hub if that was asked for, and returns the function that waits for it.
func (s *study) profile(ctx context.Context, hub *testbed.Hub, name, query string) (wait func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		if s.profiles == "" {
			return
		}
		data, err := hub.Get(ctx, "/debug/pprof/"+query)
		if err == nil {
			err = os.WriteFile(filepath.Join(s.profiles, name+".pprof"), []byte(data), 0o644)
		}
		if err != nil {
			fmt.Fprintf(os.Stderr, "no profile %s: %v\n", name, err)
		}
	}()
	return func() { <-done }
}

func millis(d time.Duration) float64 { return d.Seconds() * 1e3 }

func micros(d time.Duration) float64 { return d.Seconds() * 1e6 }
