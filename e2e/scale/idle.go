//go:build linux

package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
)

const (
	// settleTime lets the links between hubs slow their pings.
	settleTime = 6 * time.Second
	// idleTime lets garbage fill what the collector allows it, too.
	idleTime = time.Minute
)

// measureIdle looks at a region that does nothing, and times commands against it.
func (s *study) measureIdle(ctx context.Context) error {
	return s.onSite(ctx, nil, func(at *site) error {
		note := s.about("One region, idle")
		if err := provide(ctx, at.provider, echoDefinition("echo", "1")); err != nil {
			return err
		}
		for _, args := range [][]string{{"call", "echo", operation, payload}, {"registry", "list"}} {
			took, err := at.commandTime(ctx, args)
			if err != nil {
				return err
			}
			note(fmt.Sprintf("`reach %s`, start to exit", strings.Join(args[:2], " ")), millis(took), "ms", 50)
		}
		if err := rest(ctx, idleTime); err != nil {
			return err
		}
		spent, err := costOfRest(ctx, 3*time.Second, at.Hubs()...)
		if err != nil {
			return err
		}
		note("CPU of a hub", spent.percentOfCore()/float64(len(at.Hubs())), "% of a core", noTarget)
		resident, err := residentBytes(at.Hubs()...)
		note("Resident memory of a hub", resident/1e6, "MB", 50)
		return err
	})
}

func (at *site) commandTime(ctx context.Context, args []string) (time.Duration, error) {
	times := make([]time.Duration, 15)
	for i := range times {
		began := time.Now()
		if output := at.CLI(ctx, "", append(args, "--creds", at.CredsDir(home, callerName))...); output.Status != 0 {
			return 0, fmt.Errorf("reach %s: %s", args[0], output.Stderr)
		}
		times[i] = time.Since(began)
	}
	return testbed.Median(times), nil
}
