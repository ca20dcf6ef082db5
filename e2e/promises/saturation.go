//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	// spinVariable makes this program a busy process.
	spinVariable = "REACH_PROMISES_SPIN"
	// spinnersPerCore leaves no core idle even while the kernel moves one of them.
	spinnersPerCore = 2
)

// spinIfAsked never returns to a busy process, which its parent kills.
func spinIfAsked() {
	for asked := os.Getenv(spinVariable) != ""; asked; {
		runtime.Gosched()
	}
}

// saturation calls within and between two regions, from every hub, while busy processes hold every core.
func saturation(ctx context.Context, st *stage) error {
	return st.play(ctx, 0, func(ctx context.Context, s *scene) error {
		us, eu := s.Hubs("us"), s.Hubs("eu")
		if err := s.provide(ctx, map[string]*testbed.Hub{"in-us": us[0], "in-eu": eu[0]}); err != nil {
			return err
		}
		if _, err := s.call(ctx, slices.Concat(routes(s.Hubs(), "in-us", quick), routes(s.Hubs(), "in-eu", quick), routes(us[1:2], "in-eu", once))...); err != nil {
			return err
		}
		admins, err := s.clientsOf(ctx, s.AdminDir, us[0], eu[0])
		if err != nil {
			return err
		}
		before, err := terms(ctx, admins)
		if err != nil {
			return err
		}
		if err := saturate(ctx, st.length); err != nil {
			return err
		}
		failed, err := s.finishCalls(ctx)
		if err != nil {
			return err
		}
		event := fmt.Sprintf("Every core saturated for %s", st.length)
		s.report.count(promise{event: event, claim: "No failed call"}, failed)
		after, err := terms(ctx, admins)
		for i := range after {
			s.report.count(promise{event: event, claim: "At most one election in " + admins[i].Hello().Region, tolerated: 1},
				tally{missed: after[i] - before[i], cause: fmt.Errorf("the term rose from %d to %d\n%s", before[i], after[i], s.Logs())})
		}
		return err
	})
}

func saturate(ctx context.Context, length time.Duration) (err error) {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var spinners []*testbed.Process
	defer func() {
		err = errors.Join(err, together(spinners, func(_ int, p *testbed.Process) error { return p.Kill() }))
	}()
	for range spinnersPerCore * runtime.NumCPU() {
		cmd := testbed.Command(self)
		cmd.Env = append(cmd.Env, spinVariable+"=1", "GOMAXPROCS=1")
		spinner, err := testbed.StartProcess(cmd)
		if err != nil {
			return err
		}
		spinners = append(spinners, spinner)
	}
	sleep.For(ctx, length)
	return ctx.Err()
}

// terms returns the highest Raft term in each admin's region. Each election raises it, even one that nobody wins.
func terms(ctx context.Context, admins []*reach.Client) ([]int, error) {
	highest := make([]int, len(admins))
	for i, admin := range admins {
		var status wire.ClusterStatus
		if err := admin.Request(ctx, wire.MethodClusterStatus, nil, &status); err != nil {
			return nil, err
		}
		for _, hub := range status.Hubs {
			highest[i] = max(highest[i], int(hub.Term))
		}
	}
	return highest, nil
}
