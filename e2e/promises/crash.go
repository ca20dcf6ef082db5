//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
)

// heartbeat is how often hubs ping each other, and also how often etcd's leader does.
const heartbeat = 100 * time.Millisecond

// writesResume kills a leader and times the first write that succeeds. Hubs and etcd both meet this client.
func writesResume(ctx context.Context, kill func() error, write func(ctx context.Context, n int) error) (time.Duration, error) {
	killed, err := strike(ctx, heartbeat, kill)
	if err != nil {
		return 0, err
	}
	return firstSuccess(ctx, killed.began, write)
}

// leaderKilled measures the hubs, then etcd, and compares the two.
func leaderKilled(ctx context.Context, st *stage) (err error) {
	const event = "Leader killed"
	ours := promise{event: event, claim: "Writes resume in under 0.5 s (median)", within: 500 * time.Millisecond, atMedian: true}
	err = st.repeat(ctx, func(ctx context.Context, s *scene) error {
		took, failed, err := killLeader(ctx, s)
		s.report.time(ours, took)
		s.report.count(promise{event: event, claim: "No call between the surviving hubs fails"}, failed)
		return err
	})
	if err != nil {
		return err
	}
	peer, err := startEtcd(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, peer.close()) }()
	theirs := promise{event: event, claim: "For comparison: writes resume in a three-node etcd"}
	for range st.trials {
		took, err := peer.failOver(ctx)
		if err != nil {
			return err
		}
		st.report.time(theirs, took)
	}
	half := promise{event: event, claim: "Writes resume in at most half of etcd's time (median)", within: testbed.Median(st.report.row(theirs).times) / 2, atMedian: true}
	st.report.time(half, st.report.row(ours).times...)
	return nil
}

func killLeader(ctx context.Context, s *scene) (took time.Duration, failed tally, err error) {
	leader, err := s.Leader(ctx, "us")
	if err != nil {
		return 0, failed, err
	}
	survivors, abroad := without(s.Hubs("us"), leader), s.inTurn("eu")[0]
	admins, err := s.clientsOf(ctx, s.AdminDir, survivors...)
	if err != nil {
		return 0, failed, err
	}
	if err := s.provide(ctx, map[string]*testbed.Hub{"survivor": survivors[0], "abroad": abroad}); err != nil {
		return 0, failed, err
	}
	if _, err := s.call(ctx, slices.Concat(routes(survivors, "survivor", quick), routes(survivors, "abroad", quick), []route{{abroad, "survivor", quick}})...); err != nil {
		return 0, failed, err
	}
	took, err = writesResume(ctx, leader.Kill, func(ctx context.Context, n int) error {
		// An unchanged definition would write nothing.
		return define(ctx, admins[n%len(admins)], "written", fmt.Sprint("trial ", s.trial, ", attempt ", n))
	})
	if err != nil {
		return 0, failed, err
	}
	if err := s.Restart(ctx, leader); err != nil {
		return 0, failed, err
	}
	failed, err = s.finishCalls(ctx)
	return took, failed, err
}

// hubKilled calls the only agent of a service, from its own region and another, while its hub dies.
func hubKilled(ctx context.Context, s *scene) error {
	hubs := s.inTurn("us")
	victim := hubs[0]
	if err := s.provide(ctx, map[string]*testbed.Hub{"orphan": victim}); err != nil {
		return err
	}
	streams, err := s.call(ctx, routes(append(hubs, s.inTurn("eu")[0]), "orphan", quick)...)
	if err != nil {
		return err
	}
	killed, err := strike(ctx, heartbeat, victim.Kill)
	if err != nil {
		return err
	}
	resumed, err := flowingSince(ctx, killed.done, streams...)
	if err != nil {
		return err
	}
	s.report.time(promise{event: "Hub killed", claim: "Its agents are callable again within 1 s", within: time.Second}, resumed.Sub(killed.began))
	return s.Restart(ctx, victim)
}

// rollingRestart stops and starts each hub of a region in turn, under calls within it, into it and out of it.
func rollingRestart(ctx context.Context, s *scene) error {
	hubs, abroad := s.inTurn("us"), s.inTurn("eu")[0]
	if err := s.provide(ctx, map[string]*testbed.Hub{"rolled": hubs[0], "abroad": abroad}); err != nil {
		return err
	}
	if _, err := s.call(ctx, route{hubs[0], "rolled", slow}, route{hubs[1], "rolled", quick}, route{hubs[2], "abroad", slow},
		route{hubs[0], "abroad", quick}, route{abroad, "rolled", slow}, route{abroad, "rolled", quick}); err != nil {
		return err
	}
	for _, hub := range hubs {
		if err := hub.Stop(ctx); err != nil {
			return err
		}
		if err := s.Restart(ctx, hub); err != nil {
			return err
		}
	}
	failed, err := s.finishCalls(ctx)
	s.report.count(promise{event: "Hub stopped with SIGTERM, rolling restart", claim: "No failed call"}, failed)
	return err
}

// everyHubKilled kills all hubs at once, in the middle of writes through each, and then asks each for them.
func everyHubKilled(ctx context.Context, s *scene) error {
	acknowledged, err := writeUntilKilled(ctx, s)
	if err != nil {
		return err
	}
	if err := s.Restart(ctx, s.Hubs()...); err != nil {
		return err
	}
	admins, err := s.clientsOf(ctx, s.AdminDir, s.Hubs()...)
	if err != nil {
		return err
	}
	var lost tally
	missing := map[string]bool{}
	for i, hub := range s.Hubs() {
		catalog, err := admins[i].List(ctx, reach.ListQuery{Region: hub.Region})
		if err != nil {
			return err
		}
		for _, service := range acknowledged[hub.Region] {
			if !missing[service] && !lists(catalog, service) {
				missing[service] = true
				lost.add(tally{missed: 1, cause: fmt.Errorf("hub %s has no %s", hub.Node, service)})
			}
		}
	}
	for _, services := range acknowledged {
		lost.of += len(services)
	}
	s.report.count(promise{event: "Every hub killed", claim: "No acknowledged write is missing after restart"}, lost)
	return nil
}

// writeUntilKilled returns the services whose definition was acknowledged, by region.
func writeUntilKilled(ctx context.Context, s *scene) (map[string][]string, error) {
	const writesEach = 5
	hubs := s.Hubs()
	admins, err := s.clientsOf(ctx, s.AdminDir, hubs...)
	if err != nil {
		return nil, err
	}
	writing, stop := context.WithCancel(ctx)
	var (
		writers sync.WaitGroup
		busy    atomic.Int64 // writers that have made writesEach
		written = make([][]string, len(hubs))
	)
	for i, hub := range hubs {
		writers.Go(func() {
			defer admins[i].Close()
			for n := 0; writing.Err() == nil; n++ {
				if service := fmt.Sprintf("kept-%d-%s-%d", s.trial, hub.Node, n); define(writing, admins[i], service, "") == nil {
					if written[i] = append(written[i], service); len(written[i]) == writesEach {
						busy.Add(1)
					}
				}
			}
		})
	}
	err = testbed.Until(ctx, func(context.Context) error {
		if int(busy.Load()) < len(hubs) {
			return errors.New("some hub takes no writes")
		}
		return nil
	})
	if err == nil {
		err = together(hubs, func(_ int, hub *testbed.Hub) error { return hub.Kill() })
	}
	stop()
	writers.Wait()
	acknowledged := map[string][]string{}
	for i, hub := range hubs {
		acknowledged[hub.Region] = append(acknowledged[hub.Region], written[i]...)
	}
	return acknowledged, err
}

// together does something to all items at once.
func together[T any](items []T, do func(i int, item T) error) error {
	var running sync.WaitGroup
	problems := make([]error, len(items))
	for i, item := range items {
		running.Go(func() { problems[i] = do(i, item) })
	}
	running.Wait()
	return errors.Join(problems...)
}
