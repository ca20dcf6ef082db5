//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/agent-reach/reach/sdk/reach"
)

// serviceRegistered times a new service from before it registers until every hub of another region has served a call of it.
func serviceRegistered(ctx context.Context, s *scene) error {
	callers, err := s.clientsOf(ctx, s.callerDir, s.Hubs("eu")...)
	if err != nil {
		return err
	}
	provider, err := s.connect(ctx, s.providerDir("us"), s.inTurn("us")[0])
	if err != nil {
		return err
	}
	service := fmt.Sprint("new-", s.trial)
	registered, err := strike(ctx, heartbeat, func() error { return offer(ctx, provider, service) })
	if err != nil {
		return err
	}
	took := make([]time.Duration, len(callers))
	err = together(callers, func(i int, caller *reach.Client) (err error) {
		took[i], err = callable(ctx, registered.began, caller, reach.Call{Service: service})
		return err
	})
	s.report.time(promise{event: "Service registered", claim: "Callable from another region within 1 s", within: time.Second}, slices.Max(took))
	return err
}

func lists(catalog reach.Catalog, service string) bool {
	return slices.ContainsFunc(catalog.Services, func(entry reach.ServiceEntry) bool { return entry.Service == service })
}
