package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/load"
)

const (
	// firstWarmup grows pools and heaps; warmup brings a side back into the caches after another's turn.
	firstWarmup = 500 * time.Millisecond
	warmup      = 100 * time.Millisecond
)

// result is one run of one side.
type result struct {
	load.Result
	serverCPU, clientCPU time.Duration
}

// contestant is a side that is ready to run.
type contestant struct {
	deployment
	traffic shape
	calling *child
	// profiles begins the paths of its CPU profiles, if any are wanted.
	profiles string
}

// measure deploys every side once, and has them take turns.
func (sc scenario) measure(ctx context.Context, programs map[string]string, profiles string) (o outcome, err error) {
	s, err := newStage(programs)
	if err != nil {
		return o, err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	contestants := make([]contestant, len(sc.sides))
	for i, sd := range sc.sides {
		contestants[i].traffic = sc.shape
		if profiles != "" {
			contestants[i].profiles = filepath.Join(profiles, sc.name+"-"+sd.name)
		}
		if err := contestants[i].enter(ctx, s, sd); err != nil {
			return o, fmt.Errorf("%s: %w", sd.name, err)
		}
	}
	o = outcome{scenario: sc, results: map[string][]result{}}
	if sc.share > 0 {
		capacity, err := contestants[0].calling.ask(ctx, sc.duration, 0)
		if err != nil {
			return o, err
		}
		o.rate = sc.share * capacity.CallsPerSecond
	}
	for run := range sc.runs {
		for turn := range sc.sides {
			i := (run + turn) % len(sc.sides) // No side always goes first.
			name := sc.sides[i].name
			r, err := contestants[i].run(ctx, run+1, sc.duration, o.rate)
			if err != nil {
				return o, fmt.Errorf("%s, run %d: %w", name, run+1, err)
			}
			fmt.Fprintf(os.Stderr, "%s, run %d of %d: %-16s %.0f calls/s\n", sc.name, run+1, sc.runs, name, r.CallsPerSecond)
			o.results[name] = append(o.results[name], r)
		}
	}
	return o, nil
}

// enter deploys a side, starts its clients and warms it up.
func (c *contestant) enter(ctx context.Context, s *stage, sd side) (err error) {
	if c.deployment, err = sd.deploy(ctx, s); err != nil {
		return err
	}
	join := func(j job, as string) (*child, error) {
		j.Shape, j.Document, j.Profile = c.traffic, string(c.traffic.document()), c.profile(as)
		client, err := s.start(ctx, j)
		if err == nil {
			c.helpers = append(c.helpers, client.process.PID())
		}
		return client, err
	}
	if c.provider.Role != "" {
		if _, err := join(c.provider, "provider"); err != nil {
			return err
		}
	}
	if c.calling, err = join(c.caller, "caller"); err != nil {
		return err
	}
	_, err = c.calling.ask(ctx, firstWarmup, 0)
	return err
}

func (c *contestant) run(ctx context.Context, number int, duration time.Duration, rate float64) (r result, err error) {
	if _, err := c.calling.ask(ctx, warmup, rate); err != nil {
		return r, err
	}
	var profiling errgroup.Group
	for _, hub := range c.hubs {
		if path := c.profile(fmt.Sprint(hub.Node, "-run", number)); path != "" {
			profiling.Go(func() error { return saveProfile(ctx, hub, duration, path) })
		}
	}
	servers, clients := cpuTime(c.servers), cpuTime(c.helpers)
	r.Result, err = c.calling.ask(ctx, duration, rate)
	r.serverCPU, r.clientCPU = cpuTime(c.servers)-servers, cpuTime(c.helpers)-clients
	if c.batched {
		r.Calls *= c.traffic.InFlight
		r.CallsPerSecond *= float64(c.traffic.InFlight)
	}
	return r, errors.Join(err, profiling.Wait())
}

// profile returns the path of a CPU profile, or nothing if none is wanted.
func (c *contestant) profile(of string) string {
	if c.profiles == "" {
		return ""
	}
	return c.profiles + "-" + of + ".pprof"
}

func saveProfile(ctx context.Context, hub *testbed.Hub, duration time.Duration, path string) error {
	profile, err := hub.Get(ctx, fmt.Sprintf("/debug/pprof/profile?seconds=%d", max(1, int(duration.Seconds()))))
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(profile), 0o644)
}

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
