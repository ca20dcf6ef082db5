//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/agent-reach/reach/e2e/lab"
	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/sleep"
)

// warmUp is traffic without faults, after which a hub has all that it makes on first use.
const warmUp = 3 * time.Second

// plan describes a run.
type plan struct {
	seed      uint64
	duration  time.Duration
	regions   []string
	roundTrip time.Duration
	faults    []fault
	// longest bounds how long a fault is held, and rest is the mean pause between two in one region.
	longest, rest time.Duration
	// binary is the hubs' program. Without one, it is built with patches.
	binary  string
	patches []testbed.Patch
}

// run is a soak under way.
type run struct {
	plan
	*report
	lab      *lab.Lab
	journal  *log.Logger
	registry *registry
	calls    *calls
}

// soak carries out a plan, prints a summary, and returns what went wrong. Evidence goes into dir.
func soak(ctx context.Context, p plan, dir string, summary io.Writer) []finding {
	r := &run{plan: p, report: newReport(dir)}
	r.fail(harness, r.inLab(ctx))
	r.print(summary)
	return r.findings
}

func (r *run) inLab(ctx context.Context) (err error) {
	journal, err := os.Create(filepath.Join(r.dir, "faults.log"))
	if err != nil {
		return err
	}
	defer journal.Close()
	r.journal = log.New(journal, "", log.Ltime|log.Lmicroseconds)
	if r.binary == "" {
		if r.binary, err = testbed.BuildPatched(ctx, r.dir, r.patches...); err != nil {
			return err
		}
	}
	options := testbed.Options{Regions: r.regions, Binary: r.binary, Settings: "profiling: true\n"}
	if r.lab, err = lab.Start(ctx, lab.Options{Options: options, RoundTrip: r.roundTrip, Disks: true}); err != nil {
		return err
	}
	defer func() {
		for _, h := range r.lab.Hubs() {
			err = errors.Join(err, os.WriteFile(filepath.Join(r.dir, h.Node+".log"), []byte(h.Log()), 0o600))
		}
		err = errors.Join(err, r.lab.Close())
	}()
	return r.exercise(ctx)
}

func (r *run) exercise(ctx context.Context) (err error) {
	r.registry = newRegistry(r)
	if r.calls, err = newCalls(ctx, r); err != nil {
		return err
	}
	r.underTraffic(ctx, "warm-up", func() { sleep.For(ctx, warmUp) })
	baseline, err := r.measureSurvivors(ctx)
	if err != nil {
		return err
	}
	r.startCounting()
	r.underTraffic(ctx, "soak", func() { r.makeFaults(ctx) })
	r.checkTraffic()
	r.journal.Print("all is healed")

	if err = r.lab.WaitReady(ctx); err == nil {
		r.fail(recovery, r.calls.checkResidents(ctx))
		for _, region := range r.regions {
			r.fail(recovery, r.registry.readBack(ctx, region))
			r.fail(auditLog, r.verifyAudit(ctx, region))
		}
		r.checkBaseline(ctx, baseline)
	}
	r.judge(registryOrder, r.registry.values.Check())
	r.judge(onceCalls, r.calls.once.Check())
	r.judge(plainCalls, r.calls.plain.Check())
	return err
}

// underTraffic runs the workload for as long as during takes.
func (r *run) underTraffic(ctx context.Context, phase string, during func()) {
	ctx, stop := context.WithCancel(ctx)
	var workers sync.WaitGroup
	for _, h := range r.lab.Hubs() {
		workers.Go(func() { r.registry.work(ctx, h, r.dice(phase, "registry", h.Node)) })
		workers.Go(func() { r.calls.work(ctx, h, r.dice(phase, "calls", h.Node)) })
	}
	for _, region := range r.regions {
		workers.Go(func() { r.calls.wander(ctx, region, r.dice(phase, "agent", region)) })
	}
	during()
	stop()
	workers.Wait()
}

func (r *run) verifyAudit(ctx context.Context, region string) error {
	if output := r.lab.CLI(ctx, "", "audit", "verify", "--creds", r.lab.AdminDir(region)); output.Status != 0 {
		return fmt.Errorf("%s%s", output.Stdout, output.Stderr)
	}
	return nil
}

// dice gives each worker numbers of its own, so that its choices do not depend on the others' speed.
func (p plan) dice(names ...string) *rand.Rand {
	hash := fnv.New64a()
	fmt.Fprint(hash, names)
	return rand.New(rand.NewPCG(p.seed, hash.Sum64()))
}

func pick[T any](dice *rand.Rand, from []T) T { return from[dice.IntN(len(from))] }

// around returns between a half and one and a half times mean.
func around(dice *rand.Rand, mean time.Duration) time.Duration {
	return time.Duration((0.5 + dice.Float64()) * float64(mean))
}
