//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	abroad      = "eu"
	rulesPerSet = 100
	// rounds is how often two federations that are compared take turns.
	rounds = 6
)

// measureCatalog compares a federation that has a large catalog and many rules with one that has ten of each.
func (s *study) measureCatalog(ctx context.Context) error {
	return s.onSite(ctx, []string{abroad}, func(small *site) error {
		return s.onSite(ctx, []string{abroad}, func(large *site) error {
			if err := errors.Join(small.stock(ctx, few, few), large.stock(ctx, s.capabilities, s.rules)); err != nil {
				return err
			}
			note := s.about("%d capabilities and %d rules, against %d of each", s.capabilities, s.rules, few)
			if err := s.compareCalls(ctx, small, large, note); err != nil {
				return err
			}
			if err := s.compareRegistrations(ctx, small, large, note); err != nil {
				return err
			}
			times, err := large.spreadTimes(ctx, abroad)
			if err != nil {
				return err
			}
			note("A new service is callable from another region, at worst", millis(slices.Max(times)), "ms", 1000)
			resident, err := residentBytes(large.Hubs(home)...)
			note("Resident memory of a hub", resident/1e6, "MB", noTarget)
			s.profile(ctx, large.first, "catalog-heap", "heap?gc=1")()
			return errors.Join(err, large.restart(ctx, note))
		})
	})
}

func stockService(number int) string { return fmt.Sprint("service-", number) }

// stockDefinition has ten capabilities, each with a description, a shared id and a schema of its own.
func stockDefinition(number int) reach.Definition {
	d := reach.Definition{Service: stockService(number), Version: "1"}
	for i := range few {
		d.Capabilities = append(d.Capabilities, wire.Capability{
			Name: fmt.Sprint(operation, i), SharedID: fmt.Sprintf("topic%d.%s%d", number, operation, i),
			Description: fmt.Sprintf("Answers question %d about topic %d, from the records of the last ninety days", i, number),
			Schema:      fmt.Appendf(nil, payloadSchema, 200+number*few+i),
		})
	}
	return d
}

// stock fills the catalog and the rules. The first service is provided, and the first rule lets the caller in.
func (at *site) stock(ctx context.Context, capabilities, rules int) error {
	services := capabilities / few
	err := each(ctx, services-1, func(ctx context.Context, i int) error {
		return at.admin.Request(ctx, wire.MethodDefine, stockDefinition(i+1), nil)
	})
	for first := 0; first < rules && err == nil; first += rulesPerSet {
		var source strings.Builder
		for i := first; i < min(first+rulesPerSet, rules); i++ {
			from := callerName
			if i%2 == 1 {
				from = fmt.Sprint("team-", i)
			}
			fmt.Fprintf(&source, "policy rule-%d { match { service == %s  policy_hint.from == %s  payload.id != \"\" } action { effect = allow } }\n",
				i, stockService(i), from)
		}
		err = at.admin.Request(ctx, wire.MethodPolicyApply, wire.RuleFile{Name: fmt.Sprint("set-", first), Source: source.String()}, nil)
	}
	return errors.Join(err, provide(ctx, at.provider, stockDefinition(0)))
}

// inTurns returns the mean of what measure gives for each site. A median would leave out the rounds in which the collector ran.
func inTurns(small, large *site, measure func(*site) (cost, error)) (ofSmall, ofLarge cost, err error) {
	sites, means := [2]*site{small, large}, [2]cost{}
	for round := range rounds {
		for turn := range sites {
			i := (round + turn) % len(sites) // Neither always goes first.
			spent, err := measure(sites[i])
			if err != nil {
				return cost{}, cost{}, err
			}
			means[i].elapsed, means[i].cpu = means[i].elapsed+spent.elapsed/rounds, means[i].cpu+spent.cpu/rounds
		}
	}
	return means[0], means[1], nil
}

func (s *study) compareCalls(ctx context.Context, small, large *site, note note) error {
	const calls = 30_000
	target := stockDefinition(0)
	defer s.profile(ctx, large.first, "catalog-calls", "profile?seconds=8")()
	for _, way := range []struct {
		name string
		call reach.Call
	}{
		{"service and operation", reach.Call{Service: target.Service, Operation: target.Capabilities[0].Name, Payload: reach.JSON(payload)}},
		{"`capability`", reach.Call{Capability: target.Capabilities[0].SharedID, Payload: reach.JSON(payload)}},
	} {
		ofSmall, ofLarge, err := inTurns(small, large, func(at *site) (spent cost, err error) {
			spent.cpu, err = at.callCost(ctx, calls, func(int) reach.Call { return way.call })
			return spent, err
		})
		if err != nil {
			return err
		}
		note(fmt.Sprintf("Hub CPU for a call by %s (%.1f µs and %.1f µs)", way.name, micros(ofLarge.cpu), micros(ofSmall.cpu)),
			float64(ofLarge.cpu)/float64(ofSmall.cpu), "×", 1.1)
	}
	return nil
}

// compareRegistrations changes one definition again and again, so that the small catalog stays small.
func (s *study) compareRegistrations(ctx context.Context, small, large *site, note note) error {
	const registrations = 100
	defer s.profile(ctx, large.first, "catalog-registrations", "profile?seconds=4")()
	changing, changes := stockDefinition(1), 0
	ofSmall, ofLarge, err := inTurns(small, large, func(at *site) (cost, error) {
		spent, err := costOf(func() (err error) {
			for i := 0; i < registrations && err == nil; i++ {
				changes++
				changing.Description = fmt.Sprint("Change ", changes)
				err = at.admin.Request(ctx, wire.MethodDefine, changing, nil)
			}
			return err
		}, at.Hubs()...)
		return cost{spent.elapsed / registrations, spent.cpu / registrations}, err
	})
	if err != nil {
		return err
	}
	note(fmt.Sprintf("Time for a registration (%.2f ms and %.2f ms)", millis(ofLarge.elapsed), millis(ofSmall.elapsed)),
		float64(ofLarge.elapsed)/float64(ofSmall.elapsed), "×", 2)
	note(fmt.Sprintf("CPU of all six hubs for a registration (%.2f ms and %.2f ms)", millis(ofLarge.cpu), millis(ofSmall.cpu)),
		float64(ofLarge.cpu)/float64(ofSmall.cpu), "×", 2)
	return nil
}

func (at *site) restart(ctx context.Context, note note) error {
	for _, event := range []struct {
		name string
		hubs []*testbed.Hub
	}{{"A killed hub is ready again", at.Hubs(home)[:1]}, {"A killed region is ready again", at.Hubs(home)}} {
		for _, hub := range event.hubs {
			if err := hub.Kill(); err != nil {
				return err
			}
		}
		began := time.Now()
		if err := at.Restart(ctx, event.hubs...); err != nil {
			return err
		}
		note(event.name, time.Since(began).Seconds(), "s", 5)
	}
	return nil
}
