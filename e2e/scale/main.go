//go:build linux

// Scale measures what docs/scaling.md reports, on real hub processes with default
// settings. It prints a Markdown table, and fails if a target is missed. It runs
// in a network namespace of its own, so it needs root, iproute2 and nftables.
//
//	go run ./e2e/scale [-only NAME] [-agents 10000] [-capabilities 100000] [-rules 10000] [-regions 10]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/agent-reach/reach/e2e/lab"
	"github.com/agent-reach/reach/e2e/testbed"
)

// study is one run of the command: its flags, and what it has found so far.
type study struct {
	only, profiles                       string
	agents, capabilities, rules, regions int
	binary                               string
	report
}

type experiment struct {
	name string
	run  func(*study, context.Context) error
}

func experiments() []experiment {
	return []experiment{
		{"idle", (*study).measureIdle},
		{"agents", (*study).measureAgents},
		{"catalog", (*study).measureCatalog},
		{"regions", (*study).measureRegions},
	}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "scale:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 2 && args[0] == crowdCommand {
		return playCrowd(ctx, args[1])
	}
	s, err := parseFlags(args)
	if err != nil {
		return err
	}
	if err := lab.Isolate(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "reach-scale-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if s.binary == "" {
		if s.binary, err = testbed.Build(ctx, dir); err != nil {
			return err
		}
	}
	var problems []error
	for _, e := range experiments() {
		if s.only != "" && s.only != e.name || ctx.Err() != nil {
			continue
		}
		began := time.Now()
		if err := e.run(s, ctx); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", e.name, err))
		}
		fmt.Fprintf(os.Stderr, "%s took %s\n", e.name, time.Since(began).Round(time.Second))
	}
	s.print(os.Stdout)
	return errors.Join(append(problems, s.missed(), ctx.Err())...)
}

func parseFlags(args []string) (*study, error) {
	var names []string
	for _, e := range experiments() {
		names = append(names, e.name)
	}
	s, flags := new(study), flag.NewFlagSet("scale", flag.ExitOnError)
	flags.StringVar(&s.only, "only", "", "run only this one of: "+strings.Join(names, ", "))
	flags.IntVar(&s.agents, "agents", 10_000, "agents connected to one hub")
	flags.IntVar(&s.capabilities, "capabilities", 100_000, "capabilities in the large catalog")
	flags.IntVar(&s.rules, "rules", 10_000, "rules beside the large catalog")
	flags.IntVar(&s.regions, "regions", 10, "regions of three hubs")
	flags.StringVar(&s.binary, "binary", "", "measure this reach `program` instead of building one")
	flags.StringVar(&s.profiles, "profiles", "", "write profiles of the hubs to this `folder`")
	_ = flags.Parse(args) // Exits on an error.

	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q; see -help", flags.Arg(0))
	case min(s.agents, s.capabilities, s.rules) < few || s.regions < 2:
		return nil, fmt.Errorf("-agents, -capabilities and -rules must be at least %d, and -regions at least 2", few)
	case s.only != "" && !slices.Contains(names, s.only):
		return nil, fmt.Errorf("there is no experiment %q; give -only one of: %s", s.only, strings.Join(names, ", "))
	case s.profiles != "":
		return s, os.MkdirAll(s.profiles, 0o755)
	}
	return s, nil
}
