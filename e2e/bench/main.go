// Bench measures Agent-Reach beside a peer that does the same job with less.
// Servers, responders and callers are separate processes, and the two sides
// take turns, so that both meet the same machine.
//
//	go run ./e2e/bench [flags]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
)

// settings are the command's flags.
type settings struct {
	load     load
	runs     int
	only     string
	profiles string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 2 && args[0] == childCommand {
		return runChild(ctx, args[1])
	}
	s, err := parseFlags(args)
	if err != nil {
		return err
	}
	chosen, err := chooseScenarios(s.only)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "reach-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	fmt.Fprintln(os.Stderr, "building reach and reachlet")
	binary, err := testbed.Build(ctx, dir)
	if err != nil {
		return err
	}
	reachlet, err := testbed.BuildReachlet(ctx, dir)
	if err != nil {
		return err
	}
	for _, scenario := range chosen {
		if err := scenario.run(ctx, workshop{dir: dir, binary: binary, reachlet: reachlet}, s); err != nil {
			return fmt.Errorf("%s: %w", scenario.name, err)
		}
	}
	return nil
}

func parseFlags(args []string) (s settings, err error) {
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.IntVar(&s.runs, "runs", 5, "runs of each side, of which the median is shown")
	flags.DurationVar(&s.load.Duration, "duration", 5*time.Second, "measured time of one run")
	flags.DurationVar(&s.load.Warmup, "warmup", time.Second, "unmeasured time before each run")
	flags.IntVar(&s.load.Connections, "connections", 8, "the caller's connections")
	flags.IntVar(&s.load.InFlight, "in-flight", 32, "calls in flight on each connection")
	flags.IntVar(&s.load.Responders, "responders", 8, "the responder's connections")
	flags.IntVar(&s.load.PayloadBytes, "payload", 200, "bytes of JSON in each request and reply")
	flags.StringVar(&s.only, "scenario", "", "run only this one of: "+strings.Join(scenarioNames(), ", "))
	flags.StringVar(&s.profiles, "cpuprofiles", "", "write CPU profiles of hubs, callers and responders to this `folder`")
	_ = flags.Parse(args) // Exits on an error.

	switch {
	case flags.NArg() > 0:
		return s, fmt.Errorf("unexpected argument %q; see -help", flags.Arg(0))
	case min(s.runs, s.load.Connections, s.load.InFlight, s.load.Responders) < 1 || s.load.Duration <= 0:
		return s, errors.New("-runs, -duration, -connections, -in-flight and -responders must be above zero")
	case s.load.PayloadBytes < minPayloadBytes:
		return s, fmt.Errorf("-payload must be at least %d", minPayloadBytes)
	case s.profiles == "":
		return s, nil
	}
	return s, os.MkdirAll(s.profiles, 0o755)
}

// profile returns the path of a CPU profile, or nothing if none is wanted.
func (s settings) profile(words ...string) string {
	if s.profiles == "" {
		return ""
	}
	return filepath.Join(s.profiles, strings.Join(words, "-")+".pprof")
}
