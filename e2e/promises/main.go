//go:build linux

// Promises measures what docs/guarantees.md promises about faults, on real hub
// processes with default settings. It prints a Markdown table, and fails if a
// promise does not hold. It needs etcd, and what package lab needs.
//
//	go run ./e2e/promises [-trials 20] [-only NAME]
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

// settings are the command's flags.
type settings struct {
	trials int
	only   string
	length time.Duration
}

func main() {
	spinIfAsked()
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "promises:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	s, err := parseFlags(args)
	if err != nil {
		return err
	}
	if err := lab.Isolate(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	r, err := measure(ctx, s)
	if len(r.rows) > 0 {
		r.print(os.Stdout)
	}
	return errors.Join(err, r.broken())
}

// measure runs the chosen experiments. One that cannot finish adds no row, and does not stop the others.
func measure(ctx context.Context, s settings) (all report, err error) {
	dir, err := os.MkdirTemp("", "reach-promises-")
	if err != nil {
		return all, err
	}
	defer os.RemoveAll(dir)
	binary, err := testbed.Build(ctx, dir)
	if err != nil {
		return all, err
	}
	var problems []error
	for _, e := range experiments() {
		if chosen := e.name == s.only || s.only == "" && !e.alone; !chosen || ctx.Err() != nil {
			continue
		}
		began, own := time.Now(), report{}
		if err := e.run(ctx, binary, s, &own); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", e.name, err))
			continue
		}
		all.rows = append(all.rows, own.rows...)
		fmt.Fprintf(os.Stderr, "measured %s in %s\n", e.name, time.Since(began).Round(time.Second))
	}
	return all, errors.Join(append(problems, ctx.Err())...)
}

func parseFlags(args []string) (s settings, err error) {
	var names []string
	for _, e := range experiments() {
		names = append(names, e.name)
	}
	flags := flag.NewFlagSet("promises", flag.ExitOnError)
	flags.IntVar(&s.trials, "trials", 20, "how often to bring about each event")
	flags.StringVar(&s.only, "only", "", "run only this one of: "+strings.Join(names, ", ")+"; saturation runs only when named")
	flags.DurationVar(&s.length, "length", 10*time.Minute, "how long saturation lasts")
	_ = flags.Parse(args) // Exits on an error.

	switch {
	case flags.NArg() > 0:
		return s, fmt.Errorf("unexpected argument %q; see -help", flags.Arg(0))
	case s.trials < 1 || s.length <= 0:
		return s, errors.New("-trials and -length must be above zero")
	case s.only != "" && !slices.Contains(names, s.only):
		return s, fmt.Errorf("there is no experiment %q; give -only one of: %s", s.only, strings.Join(names, ", "))
	}
	return s, nil
}
