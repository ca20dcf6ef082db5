//go:build linux

// Soak runs a federation under seeded faults and steady traffic, and then checks
// that it kept its promises. It needs root and what package lab needs.
//
//	go run ./e2e/soak -duration 30m -seed 1
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/agent-reach/reach/e2e/lab"
)

func main() {
	if err := command(); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func command() error {
	p := plan{faults: allFaults(), patches: lab.SkewableClock(), rest: 5 * time.Second, longest: 12 * time.Second}
	flag.DurationVar(&p.duration, "duration", 30*time.Minute, "how long faults go on")
	flag.Uint64Var(&p.seed, "seed", rand.Uint64N(1e6), "chooses the faults and the traffic")
	flag.DurationVar(&p.roundTrip, "round-trip", 80*time.Millisecond, "delay between regions, there and back")
	flag.StringVar(&p.binary, "binary", "", "the reach program that a failed run left in its folder, to run again without building")
	regions := flag.String("regions", "us,eu,ap", "two or more regions, of three hubs each")
	flag.Parse()
	if p.regions = strings.Split(*regions, ","); len(p.regions) < 2 || flag.NArg() > 0 {
		return errors.New("give only flags, and two or more regions; see -help")
	}
	if err := lab.Isolate(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", fmt.Sprintf("reach-soak-seed%d-", p.seed))
	if err != nil {
		return err
	}
	fmt.Printf("Seed %d, for %s. Faults are logged in %s.\n", p.seed, p.duration, dir)
	if findings := soak(ctx, p, dir, os.Stdout); len(findings) > 0 {
		return fmt.Errorf("failed with seed %d; the evidence is in %s", p.seed, dir)
	}
	return os.RemoveAll(dir)
}
