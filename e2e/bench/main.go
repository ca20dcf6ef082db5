// Bench measures Agent-Reach beside peers that do the same job with less, and
// fails if a path is below its floor. Servers, providers and callers are separate
// processes, and the sides take turns, so that all meet the same machine.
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
	"strings"
	"syscall"
	"time"

	"github.com/agent-reach/reach/internal/load"
)

// settings are the command's flags. Where they are zero, each scenario has its own.
type settings struct {
	shape            shape
	runs             int
	duration         time.Duration
	scenarios, sides []string
	onlyOurs         bool
	programs         string
	profiles         string
	page             string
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
	if len(args) == 1 && args[0] == childCommand {
		return runChild(ctx)
	}
	s, err := parseFlags(args)
	if err != nil {
		return err
	}
	chosen, err := s.choose(scenarios())
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "reach-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	programs, err := findPrograms(ctx, chosen, s.programs, dir)
	if err != nil {
		return err
	}
	var outcomes []outcome
	for _, sc := range chosen {
		o, err := sc.measure(ctx, programs, s.profiles)
		if err != nil {
			return fmt.Errorf("%s: %w", sc.name, err)
		}
		o.print(os.Stdout)
		outcomes = append(outcomes, o)
	}
	err = verdict(os.Stdout, outcomes)
	if s.page != "" {
		err = errors.Join(err, writePage(s.page, outcomes))
	}
	return err
}

func parseFlags(args []string) (s settings, err error) {
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	list := func(into *[]string) func(string) error {
		return func(text string) error {
			*into = append(*into, strings.Split(text, ",")...)
			return nil
		}
	}
	flags.Func("scenario", "run only these `names`, comma-separated: "+strings.Join(scenarioNames(scenarios()), ", "), list(&s.scenarios))
	flags.Func("side", "measure only the sides with these `names`, comma-separated", list(&s.sides))
	flags.BoolVar(&s.onlyOurs, "ours", false, "leave out the peers")
	flags.IntVar(&s.runs, "runs", 0, "runs of each side, of which the median counts (default: the scenario's, mostly 5)")
	flags.DurationVar(&s.duration, "duration", 0, "measured time of one run (default: the scenario's, mostly 2s)")
	flags.IntVar(&s.shape.Connections, "connections", 0, "the caller's connections (default: the scenario's)")
	flags.IntVar(&s.shape.InFlight, "in-flight", 0, "calls in flight on each connection (default: the scenario's)")
	flags.IntVar(&s.shape.Providers, "providers", 0, "the provider's connections (default: the scenario's)")
	flags.IntVar(&s.shape.PayloadBytes, "payload", 0, "`bytes` of JSON in each request and reply (default: the scenario's)")
	flags.StringVar(&s.programs, "bin", "", "take reach and reachlet from this `folder` instead of building them")
	flags.StringVar(&s.profiles, "cpuprofiles", "", "write CPU profiles of hubs, callers and providers to this `folder`")
	flags.StringVar(&s.page, "write", "", "rewrite the figures in this Markdown `file`, and the chart beside it")
	_ = flags.Parse(args) // Exits on an error.

	switch {
	case flags.NArg() > 0:
		return s, fmt.Errorf("unexpected argument %q; see -help", flags.Arg(0))
	case min(s.runs, s.shape.Connections, s.shape.InFlight, s.shape.Providers) < 0 || s.duration < 0:
		return s, errors.New("-runs, -duration, -connections, -in-flight and -providers cannot be negative")
	case s.shape.PayloadBytes != 0 && s.shape.PayloadBytes < load.MinDocumentBytes:
		return s, fmt.Errorf("-payload must be at least %d", load.MinDocumentBytes)
	case s.page != "" && (s.scenarios != nil || s.sides != nil || s.onlyOurs || s.shape != shape{} || s.profiles != ""):
		return s, errors.New("-write needs every scenario as it is; it goes only with -runs, -duration and -bin")
	case s.page != "":
		return s, checkPage(s.page)
	case s.profiles != "":
		return s, os.MkdirAll(s.profiles, 0o755)
	}
	return s, nil
}
