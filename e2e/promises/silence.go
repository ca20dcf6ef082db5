//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agent-reach/reach/e2e/lab"
	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	elsewhereWithin = 3 * time.Second
	// clientHeartbeat is how often an SDK looks at its connection.
	clientHeartbeat = 750 * time.Millisecond
	// Every longEvery trials, a partition outlasts gossip's patience, so that each side holds the other for dead.
	longEvery     = 5
	longPartition = 12 * time.Second
	// shortPartition outlasts the links between hubs.
	shortPartition = 3 * time.Second
)

// hubSilent freezes a hub or, in every other trial, drops all its packets. Its sockets stay open.
func hubSilent(ctx context.Context, s *scene) error {
	hubs := s.inTurn("us")
	victim := hubs[0]
	if err := s.provide(ctx, map[string]*testbed.Hub{"behind": victim, "beside": hubs[1]}); err != nil {
		return err
	}
	attached, err := s.call(ctx, route{victim, "beside", quick}, route{victim, "behind", quick})
	if err != nil {
		return err
	}
	behind, err := s.call(ctx, route{hubs[2], "behind", quick}, route{s.inTurn("eu")[0], "behind", quick})
	if err != nil {
		return err
	}
	silenced, err := strike(ctx, clientHeartbeat, func() error {
		if s.trial%2 == 0 {
			return lasting(s.Freeze(victim))
		}
		return lasting(s.Silence(victim))
	})
	if err != nil {
		return err
	}
	for _, each := range []struct {
		whose   string
		streams []*stream
	}{{"of a caller attached to it", attached}, {"to a provider behind it", behind}} {
		resumed, err := flowingSince(ctx, silenced.done, each.streams...)
		if err != nil {
			return err
		}
		claim := fmt.Sprintf("Calls %s go elsewhere within 3 s", each.whose)
		s.report.time(promise{event: "Hub goes silent", claim: claim, within: elsewhereWithin}, resumed.Sub(silenced.began))
	}
	return errors.Join(s.Heal(), s.WaitReady(ctx))
}

// lasting is for a fault that [lab.Lab.Heal] is to end.
func lasting(_ lab.Undo, err error) error { return err }

// regionSilent drops every packet between the region that serves some calls and
// the other two. It then changes the catalog on both sides, and heals the partition.
func regionSilent(ctx context.Context, s *scene) error {
	admins, err := s.clientsOf(ctx, s.AdminDir, s.Hubs()...)
	if err != nil {
		return err
	}
	if err := s.provide(ctx, map[string]*testbed.Hub{"twin": s.inTurn("eu")[0]}); err != nil {
		return err
	}
	streams, err := s.call(ctx, routes(s.Hubs("us"), "twin", quick)...)
	if err != nil {
		return err
	}
	if err := s.provide(ctx, map[string]*testbed.Hub{"twin": s.inTurn("ap")[0]}); err != nil {
		return err
	}
	for {
		serving, err := nearest(ctx, s, "twin")
		if err != nil {
			return err
		}
		cut, err := strike(ctx, heartbeat, func() error { return lasting(s.CutOff(s.Hubs(serving)...)) })
		if err != nil {
			return err
		}
		resumed, err := flowingSince(ctx, cut.done, streams...)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(streams, func(st *stream) bool { return st.lostBetween(cut.began, resumed) }) {
			s.report.time(promise{event: "Region goes silent", claim: "Calls go elsewhere within 3 s", within: elsewhereWithin}, resumed.Sub(cut.began))
			s.stopCalling()
			return healPartition(ctx, s, admins, cut.done)
		}
		// The two regions are about equally near, and the calls had just moved to the other. That shows nothing.
		if err := errors.Join(s.Heal(), s.WaitReady(ctx)); err != nil {
			return err
		}
	}
}

// nearest waits until the hubs of us can reach a service in both other regions, and returns the one that us-1 prefers.
func nearest(ctx context.Context, s *scene, service string) (region string, err error) {
	callers, err := s.clientsOf(ctx, s.callerDir, s.Hubs("us")...)
	if err != nil {
		return "", err
	}
	for _, caller := range callers {
		for _, region := range []string{"eu", "ap"} {
			if _, err := callable(ctx, time.Now(), caller, reach.Call{Service: service, Region: region}); err != nil {
				return "", err
			}
		}
	}
	result, err := callers[0].Invoke(ctx, reach.Call{Service: service, Operation: quick, Payload: 0}, nil)
	return result.Region, err
}

// healPartition has an admin on each hub write a service while the partition lasts.
func healPartition(ctx context.Context, s *scene, admins []*reach.Client, since time.Time) error {
	length := shortPartition
	if s.trial%longEvery == longEvery-1 {
		length = longPartition
	}
	var written []string
	for _, admin := range admins {
		written = append(written, fmt.Sprintf("apart-%d-%s", s.trial, admin.Hello().Node))
	}
	if err := together(admins, func(i int, admin *reach.Client) error { return define(ctx, admin, written[i], "") }); err != nil {
		return err
	}
	if !sleep.For(ctx, time.Until(since.Add(length))) {
		return ctx.Err()
	}
	healed, err := strike(ctx, time.Second, s.Heal)
	if err != nil {
		return err
	}
	if err := testbed.Until(ctx, func(ctx context.Context) error { return agree(ctx, admins, written) }); err != nil {
		return err
	}
	s.report.time(promise{event: "Partition healed", claim: "Catalogs agree within 5 s", within: 5 * time.Second}, time.Since(healed.began))
	return s.WaitReady(ctx)
}

// agree checks that all hubs hold the same summary of each region, and list the services.
func agree(ctx context.Context, admins []*reach.Client, services []string) error {
	summaries := map[string][2]uint64{}
	for _, admin := range admins {
		var status wire.FederationStatus
		if err := admin.Request(ctx, wire.MethodFederationStatus, nil, &status); err != nil {
			return err
		}
		for _, region := range status.Regions {
			version := [2]uint64{region.Epoch, region.Counter}
			if other, seen := summaries[region.Region]; seen && other != version {
				return fmt.Errorf("hub %s has summary %v of %s, and another has %v", status.Node, version, region.Region, other)
			}
			summaries[region.Region] = version
		}
	}
	return together(admins, func(_ int, admin *reach.Client) error {
		catalog, err := admin.List(ctx, reach.ListQuery{})
		for _, service := range services {
			if err == nil && !lists(catalog, service) {
				err = fmt.Errorf("hub %s does not list %s", admin.Hello().Node, service)
			}
		}
		return err
	})
}
