package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-reach/reach/internal/load"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	echoServicePrefix = "reach-bench-"
	echoVersionPrefix = "0.0.0-bench."
	echoOperation     = "bench_echo"
	mostEchoProviders = 8
)

// provideEcho provides the temporary service and aims the calls at it. An identity
// that may not provide a new name, such as a region's first admin, lends it its own.
func (b *bench) provideEcho(ctx context.Context) error {
	client, err := b.connect()
	if err != nil {
		return err
	}
	hello, run := client.Hello(), "r"+strings.ToLower(rand.Text()[:7])
	definition := reach.Definition{
		Service: echoServicePrefix + run, Version: echoVersionPrefix + run, Description: "A temporary service of reach bench",
		ACL: []string{hello.Identity}, Export: new(false),
	}
	b.call = wire.Call{Operation: echoOperation, Version: definition.Version, Region: hello.Region}
	for range min(b.traffic.Connections, mostEchoProviders) {
		provider, err := b.connectAgain(ctx)
		if err != nil {
			return err
		}
		err = b.offer(ctx, provider, definition)
		if errors.Is(err, wire.PermissionDenied) {
			if definition.Service, err = b.ownName(hello); err == nil {
				err = b.offer(ctx, provider, definition)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) offer(ctx context.Context, provider *reach.Client, definition reach.Definition) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	echo := func(_ context.Context, payload reach.JSON) (reach.JSON, error) { return payload, nil }
	_, err := provider.Provide(ctx, definition, reach.RawFunc(echoOperation, echo, reach.WithSchema(reach.JSON(load.DocumentSchema))))
	if !errors.Is(err, wire.PermissionDenied) {
		b.call.Service = definition.Service // Even an offer that failed may have been stored.
	}
	return err
}

// ownName returns the identity's name, unless a real service has it.
func (b *bench) ownName(hello wire.Hello) (string, error) {
	name, _, _ := strings.Cut(hello.Identity, "@")
	existing, err := ask[wire.ServiceDetail](b.session, wire.MethodGet, wire.ServiceQuery{Service: name})
	if err != nil && !errors.Is(err, wire.ServiceNotFound) {
		return "", err
	}
	if slices.ContainsFunc(existing.Versions, func(version string) bool { return !strings.HasPrefix(version, echoVersionPrefix) }) {
		return "", fmt.Errorf("%s has no free name for the echo service; use an admin's credentials, or ask for `reach auth grant %[1]s --provide '%s*'`",
			name, echoServicePrefix)
	}
	return name, nil
}

// removeEcho takes the temporary service out of the catalog, and returns the command's outcome.
func (b *bench) removeEcho(ctx context.Context, outcome error) error {
	err := b.Request(ctx, wire.MethodDeregister, wire.Deregistration{Service: b.call.Service, Version: b.call.Version}, nil)
	if err == nil || errors.Is(err, wire.ServiceNotFound) {
		return outcome
	}
	say(b.ErrOrStderr(), "The echo service may be left; remove it with `reach registry deregister %s --version %s`.", b.call.Service, b.call.Version)
	if outcome != nil {
		return outcome
	}
	return afterOutput(err)
}
