//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/agent-reach/reach/e2e/lab"
	"github.com/agent-reach/reach/e2e/testbed"
)

// stage is a federation on which an experiment repeats its trials.
type stage struct {
	settings
	lab    *lab.Lab
	report *report
}

// experiment measures the promises of one event, or of two where one sets up the other.
type experiment struct {
	name    string
	measure func(context.Context, *stage) error
	// thirdRegion adds ap to us and eu.
	thirdRegion bool
	// alone keeps it out of a run of the whole table.
	alone bool
}

// trial brings an event about once, reports what followed, and leaves every hub running.
type trial func(context.Context, *scene) error

func experiments() []experiment {
	repeated := func(t trial) func(context.Context, *stage) error {
		return func(ctx context.Context, st *stage) error { return st.repeat(ctx, t) }
	}
	return []experiment{
		{name: "leader", measure: leaderKilled},
		{name: "hub", measure: repeated(hubKilled)},
		{name: "rolling", measure: repeated(rollingRestart)},
		{name: "silent", measure: repeated(hubSilent)},
		{name: "partition", measure: repeated(regionSilent), thirdRegion: true},
		{name: "register", measure: repeated(serviceRegistered)},
		{name: "outage", measure: repeated(everyHubKilled)},
		{name: "saturation", measure: saturation, alone: true},
	}
}

// run starts a federation of real processes with default settings, and measures on it.
func (e experiment) run(ctx context.Context, binary string, s settings, r *report) (err error) {
	regions := []string{"us", "eu"}
	if e.thirdRegion {
		regions = append(regions, "ap")
	}
	l, err := lab.Start(ctx, lab.Options{Options: testbed.Options{Binary: binary, Regions: regions}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	if err := issueIdentities(ctx, l.Federation, regions); err != nil {
		return err
	}
	if err := e.measure(ctx, &stage{settings: s, lab: l, report: r}); err != nil {
		return fmt.Errorf("%w\n%s", err, l.Logs())
	}
	return nil
}

func (st *stage) repeat(ctx context.Context, t trial) error {
	for n := range st.trials {
		if err := st.play(ctx, n, t); err != nil {
			return fmt.Errorf("trial %d: %w", n+1, err)
		}
	}
	return nil
}

func (st *stage) play(ctx context.Context, n int, t trial) error {
	s := &scene{Lab: st.lab, trial: n, report: st.report, stop: make(chan struct{})}
	defer s.close()
	return t(ctx, s)
}
