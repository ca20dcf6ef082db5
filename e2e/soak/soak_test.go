//go:build linux && outside

package main

import (
	"log"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/lab"
	"github.com/agent-reach/reach/e2e/testbed"
)

func TestMain(m *testing.M) {
	if err := lab.Isolate(); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// soakInTest keeps the evidence if the test fails.
func soakInTest(t *testing.T, p plan) []finding {
	dir, err := os.MkdirTemp("", "reach-soak-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the evidence of seed %d is in %s", p.seed, dir)
		} else if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})
	return soak(t.Context(), p, dir, t.Output())
}

func TestOutsideEveryKindOfFault(t *testing.T) {
	findings := soakInTest(t, plan{
		seed: 1, regions: []string{"us", "eu", "ap"}, roundTrip: 80 * time.Millisecond,
		faults: allFaults(), longest: 4 * time.Second, rest: time.Second, patches: lab.SkewableClock(),
	})
	if len(findings) > 0 {
		t.Fail()
	}
}

const module = "github.com/agent-reach/reach/"

func TestOutsidePlantedBugsAreCaught(t *testing.T) {
	const propose = "	result, err := c.Log.Propose(ctx, Machine, encoded)\n"
	earlyAcknowledgement := testbed.Patch{Package: module + "internal/catalog", File: "catalog.go", Old: propose, New: `
		if command.Register != nil && command.Register.Agent == "" {
			brief, cancel := context.WithTimeout(ctx, 100e6)
			defer cancel()
			c.Log.Propose(brief, Machine, encoded)
			return nil // after 100 ms, committed or not
		}
	` + propose}
	skippedClaim := testbed.Patch{
		Package: module + "router", File: "serve.go",
		Old: "if t.Once && f.ticket == nil {", New: "if t.Once && f.ticket == nil && !f.forwarded {",
	}
	cut := cutHub()
	cut.atLeast = 3 * time.Second
	findings := soakInTest(t, plan{
		seed: 1, duration: 10 * time.Second, regions: []string{"us", "eu"},
		faults: []fault{cut}, patches: []testbed.Patch{earlyAcknowledgement, skippedClaim},
	})
	for _, want := range []check{lostWrite, registryOrder, onceCalls} {
		if !slices.ContainsFunc(findings, func(f finding) bool { return f.check == want }) {
			t.Errorf("the check %s found nothing", want)
		}
	}
}
