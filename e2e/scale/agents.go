//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/cli/enroll"
	"github.com/agent-reach/reach/internal/localnet"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

var connectionsGauge = regexp.MustCompile(`(?m)^reach_connections (\d+)`)

// measureAgents fills one hub with agents twice: as many small services, and as one large one.
func (s *study) measureAgents(ctx context.Context) error {
	var perCall [2]time.Duration
	var note note
	for i, services := range []int{s.agents / few, 1} {
		note = s.about("%d agents on one hub, %d to a service", s.agents, s.agents/services)
		err := s.onSite(ctx, nil, func(at *site) (err error) {
			perCall[i], err = s.crowdHub(ctx, at, services, note)
			return err
		})
		if err != nil {
			return err
		}
	}
	note(fmt.Sprintf("Hub CPU for a call, against %d to a service", few), float64(perCall[1])/float64(perCall[0]), "×", 1.25)
	return nil
}

// crowdHub connects the agents to the first hub, lets them idle, calls them, and kills the hub.
func (s *study) crowdHub(ctx context.Context, at *site, services int, note note) (perCall time.Duration, err error) {
	err = each(ctx, services, func(ctx context.Context, i int) error {
		service := crowdService(i)
		_, err := enroll.Issue(ctx, at.admin, wire.IssueRequest{Name: service}, at.CredsDir(home, service))
		// A service that has been upgraded keeps a version that nobody runs.
		return errors.Join(err, at.admin.Request(ctx, wire.MethodDefine, echoDefinition(service, "1"), nil))
	})
	if err != nil {
		return 0, err
	}
	empty, err := residentBytes(at.first)
	if err != nil {
		return 0, err
	}
	for first := 0; first < s.agents; first += crowdSize {
		c := crowd{Hub: at.first.API, Creds: at.CredsDir(home, ""), First: first, Count: min(crowdSize, s.agents-first), Services: services}
		process, startErr := c.start(ctx)
		if startErr != nil {
			return 0, startErr
		}
		defer func() { err = errors.Join(err, process.Kill()) }()
	}
	if err := at.awaitAgents(ctx, s.agents, at.first); err != nil {
		return 0, err
	}
	if err := s.watchIdleAgents(ctx, at, empty, note); err != nil {
		return 0, err
	}
	callAll := func(count int) (time.Duration, error) {
		return at.callCost(ctx, count, func(i int) reach.Call { return callOf(crowdService(i % services)) })
	}
	if _, err := callAll(services); err != nil { // A first call compiles its service.
		return 0, err
	}
	if perCall, err = callAll(3 * s.agents); err != nil {
		return 0, err
	}
	if err := s.killCrowdedHub(ctx, at, note); err != nil {
		return 0, err
	}
	_, err = callAll(s.agents)
	return perCall, err
}

func (s *study) watchIdleAgents(ctx context.Context, at *site, empty float64, note note) error {
	if err := rest(ctx, time.Second); err != nil {
		return err
	}
	defer s.profile(ctx, at.first, "agents-idle", "profile?seconds=3")()
	spent, err := costOfRest(ctx, 3*time.Second, at.first)
	if err != nil {
		return err
	}
	full, err := residentBytes(at.first)
	note("Resident memory for each idle agent", (full-empty)/float64(s.agents)/1024, "KiB", 100)
	note("CPU of the hub while they idle", spent.percentOfCore(), "% of a core", noTarget)
	s.profile(ctx, at.first, "agents-heap", "heap?gc=1")()
	return err
}

func (s *study) killCrowdedHub(ctx context.Context, at *site, note note) error {
	survivors := at.Hubs()[1:]
	defer s.profile(ctx, survivors[0], "agents-return", "profile?seconds=5")()
	spent, err := costOf(func() error {
		return errors.Join(at.first.Kill(), at.awaitAgents(ctx, s.agents, survivors...))
	}, survivors...)
	if err != nil {
		return err
	}
	at.first = survivors[0]
	note("All callable again after the hub is killed", spent.elapsed.Seconds(), "s", 10)
	note("CPU of the other hubs for each agent that moves", micros(spent.cpu)/float64(s.agents), "µs", noTarget)
	return nil
}

// awaitAgents waits until hubs hold all the agents between them, and each shows all of them online.
func (at *site) awaitAgents(ctx context.Context, agents int, hubs ...*testbed.Hub) error {
	// Asking costs the hubs CPU, so it waits the longer the more are missing.
	pause := func(count int) error {
		return rest(ctx, 50*time.Millisecond+time.Duration(agents-count)*200*time.Microsecond)
	}
	return testbed.Until(ctx, func(ctx context.Context) error {
		if connected, err := connections(ctx, hubs); err != nil || connected < agents {
			return errors.Join(fmt.Errorf("%d of %d agents are connected", connected, agents), err, pause(connected))
		}
		for _, hub := range hubs {
			if online, err := at.online(ctx, hub); err != nil || online < agents {
				return errors.Join(fmt.Errorf("hub %s shows %d of %d agents online", hub.Node, online, agents), err, pause(online))
			}
		}
		return nil
	})
}

func connections(ctx context.Context, hubs []*testbed.Hub) (total int, err error) {
	for _, hub := range hubs {
		metrics, err := hub.Get(ctx, "/metrics")
		if err != nil {
			return 0, err
		}
		if found := connectionsGauge.FindStringSubmatch(metrics); found != nil {
			count, _ := strconv.Atoi(found[1]) // They are digits.
			total += count
		}
	}
	return total, nil
}

func (at *site) online(ctx context.Context, hub *testbed.Hub) (total int, err error) {
	for query := (wire.ListQuery{Limit: 1000}); ; {
		var page wire.ServicePage
		err := localnet.Ask(ctx, at.AdminDir(home), hub.Hub, wire.MethodList, query, &page)
		for _, entry := range page.Services {
			total += entry.Online
		}
		if query.Cursor = page.NextCursor; err != nil || query.Cursor == "" {
			return total, err
		}
	}
}
