package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
)

// scenario is one path of a call, served by Agent-Reach and by a peer.
type scenario struct {
	name, title string
	ours, peer  side
}

func scenarios() []scenario {
	return []scenario{{
		name:  "sdk",
		title: "SDK to SDK through one hub of three (identity, acl, a rule with a quota, a schema, audit), and NATS request/reply; both WebSocket with mutual TLS",
		ours:  side{"reach", deployReach},
		peer:  side{"nats", deployNATS},
	}, {
		name:  "reachlet",
		title: "WebSocket callers through one reachlet, whose CPU counts as a server's, and the same calls straight to the hub",
		ours:  side{"reachlet", deployReachlet},
		peer:  side{"direct", deployReach},
	}, {
		name:  "sibling",
		title: "SDK to SDK with caller and responder on different hubs of one region, and with both on one hub",
		ours:  side{"sibling", deploySibling},
		peer:  side{"direct", deployReach},
	}}
}

// side is one contestant.
type side struct {
	name   string
	deploy func(ctx context.Context, w workshop) (*deployment, error)
}

// workshop is what sides are deployed with.
type workshop struct {
	// dir is temporary, binary is the reach program and reachlet the other.
	dir, binary, reachlet string
}

// deployment is a side's running servers.
type deployment struct {
	// servers are the processes whose CPU time counts.
	servers           []int
	caller, responder job
	close             func() error
	// profiled is the hub that the caller uses, if the side has one.
	profiled *testbed.Hub
}

func scenarioNames() (names []string) {
	for _, s := range scenarios() {
		names = append(names, s.name)
	}
	return names
}

func chooseScenarios(only string) ([]scenario, error) {
	chosen := slices.DeleteFunc(scenarios(), func(s scenario) bool { return only != "" && s.name != only })
	if len(chosen) == 0 {
		return nil, fmt.Errorf("there is no scenario %q; choose from %v", only, scenarioNames())
	}
	return chosen, nil
}

func (sc scenario) run(ctx context.Context, w workshop, s settings) error {
	sides := [2]side{sc.ours, sc.peer}
	var results [2][]result
	for run := range s.runs {
		for turn := range sides {
			i := (run + turn) % len(sides) // Neither side always goes first.
			r, err := sides[i].measure(ctx, w, s, sc.name+"-"+sides[i].name+"-"+strconv.Itoa(run+1))
			if err != nil {
				return fmt.Errorf("%s, run %d: %w", sides[i].name, run+1, err)
			}
			fmt.Fprintf(os.Stderr, "run %d of %d: %-8s %.0f calls/s\n", run+1, s.runs, sides[i].name, r.rate())
			results[i] = append(results[i], r)
		}
	}
	return report(os.Stdout, sc, s, results[0], results[1])
}

// measure makes one run on servers of its own, so that neither side pays for the other's idling.
func (sd side) measure(ctx context.Context, w workshop, s settings, label string) (r result, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.load.Warmup+s.load.Duration+2*testbed.Patience)
	defer cancel()
	d, err := sd.deploy(ctx, w)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, d.close()) }()

	d.responder.Load, d.responder.Profile = s.load, s.profile(label, "responder")
	responder, err := startChild(ctx, d.responder, nil)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, responder.stop()) }()

	// The caller is ready when it has warmed up.
	d.caller.Load, d.caller.Profile = s.load, s.profile(label, "caller")
	caller, err := startChild(ctx, d.caller, nil)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, caller.stop()) }()

	if path := s.profile(label, "hub"); path != "" && d.profiled != nil {
		profiled := make(chan error, 1)
		go func() { profiled <- saveProfile(ctx, d.profiled, s.load.Duration, path) }()
		defer func() { err = errors.Join(err, <-profiled) }()
	}
	clients := []int{caller.process.PID(), responder.process.PID()}
	serversBefore, clientsBefore := cpuTime(d.servers), cpuTime(clients)
	if err := caller.read(ctx, new(struct{})); err != nil {
		return r, err
	}
	r.serverCPU, r.clientCPU = cpuTime(d.servers)-serversBefore, cpuTime(clients)-clientsBefore
	err = caller.read(ctx, &r.tally)
	return r, err
}

func saveProfile(ctx context.Context, hub *testbed.Hub, duration time.Duration, path string) error {
	profile, err := hub.Get(ctx, fmt.Sprintf("/debug/pprof/profile?seconds=%d", max(1, int(duration.Seconds()))))
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(profile), 0o644)
}
