package main

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/load"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	home, abroad = "us", "eu"
	callerName   = "caller"
	providerName = "provider"
	// echo is the service, unless a scenario needs several.
	echo      = "echo"
	operation = "say"

	// The rule reads the payload, and its quota is counted but never reached.
	ruleFormat = `policy %s {
  match  { service == %[1]s  operation == say  policy_hint.from == "caller@us"  payload.id != "" }
  action { effect = allow  quota = "1000000000/hour" }
}`
)

// placement says which regions run, and where the provider connects. The caller is on us-1.
type placement struct {
	regions     []string
	providerHub string
}

var (
	oneHub     = placement{[]string{home}, "us-1"}
	twoHubs    = placement{[]string{home}, "us-2"}
	twoRegions = placement{[]string{home, abroad}, "eu-1"}
)

func ourSide(deploy func(ctx context.Context, s *stage) (deployment, error)) side {
	return side{name: "reach", title: "Agent-Reach", needs: []string{"reach"}, deploy: deploy}
}

func reachSide(p placement) side {
	return ourSide(func(ctx context.Context, s *stage) (deployment, error) { return s.deployEcho(ctx, p, echo) })
}

// deployEcho has an SDK call an SDK, under a rule for the service. The CPU time of every hub counts.
func (s *stage) deployEcho(ctx context.Context, p placement, service string) (d deployment, err error) {
	if err := s.startHubs(ctx, p); err != nil {
		return d, err
	}
	near, far := s.hubs.Hub("us-1"), s.hubs.Hub(p.providerHub)
	d = deployment{
		hubs:     []*testbed.Hub{near},
		caller:   job{Role: "sdk-caller", Service: service, Addresses: []string{near.API}, Creds: s.hubs.CredsDir(home, callerName)},
		provider: job{Role: "sdk-provider", Service: service, Addresses: []string{far.API}, Creds: s.hubs.CredsDir(far.Region, providerName)},
	}
	d.provider.Operation = echoOperation()
	if far != near {
		d.hubs = append(d.hubs, far)
	}
	for _, hub := range s.hubs.Hubs() {
		d.servers = append(d.servers, hub.PID())
	}
	return d, s.administer(ctx, far.Region, wire.MethodPolicyApply, wire.RuleFile{Name: service, Source: fmt.Sprintf(ruleFormat, service)})
}

// startHubs starts regions of three as production would, unless they run already.
func (s *stage) startHubs(ctx context.Context, p placement) (err error) {
	if s.hubs != nil {
		return nil
	}
	if s.hubs, err = testbed.Start(ctx, testbed.Options{Regions: p.regions, Binary: s.programs["reach"], Settings: "profiling: true"}); err != nil {
		return err
	}
	s.onClose(s.hubs.Close)
	if _, err := s.hubs.Issue(ctx, home, callerName, wire.Grants{}); err != nil {
		return err
	}
	_, err = s.hubs.Issue(ctx, s.hubs.Hub(p.providerHub).Region, providerName, wire.Grants{Provide: []string{"*"}, JQ: true})
	return err
}

func (s *stage) administer(ctx context.Context, region, method string, params any) error {
	admin, err := s.hubs.Connect(ctx, s.hubs.AdminDir(region))
	if err != nil {
		return err
	}
	defer admin.Close()
	return admin.Request(ctx, method, params, nil)
}

func echoOperation() wire.Capability {
	return wire.Capability{Name: operation, Schema: reach.JSON(load.DocumentSchema)}
}

func echoDefinition(service string, op wire.Capability) reach.Definition {
	return reach.Definition{Service: service, Version: "1.0.0", ACL: []string{callerName + "@" + home}, Capabilities: []wire.Capability{op}}
}

func connectSDK(ctx context.Context, j job, connection int) (*reach.Client, error) {
	return reach.Connect(ctx, reach.Options{Creds: j.Creds, Hubs: []string{j.address(connection)}, Logger: slog.New(slog.DiscardHandler)})
}

func dialSDK(ctx context.Context, j job, connection int) (load.Call, error) {
	client, err := connectSDK(ctx, j, connection)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, payload []byte) error {
		result, err := client.Invoke(ctx, reach.Call{Service: j.Service, Operation: operation, Payload: reach.JSON(payload)}, nil)
		if err != nil || j.Altered && bytes.Contains(result.Response, load.ID(payload)) {
			return err
		}
		return load.Echoed(payload, result.Response)
	}, nil
}

func provideEcho(ctx context.Context, j job) error {
	client, err := connectSDK(ctx, j, 0)
	if err != nil {
		return err
	}
	_, err = client.Provide(ctx, echoDefinition(j.Service, j.Operation), reach.RawFunc(operation, func(_ context.Context, payload reach.JSON) (reach.JSON, error) {
		if j.Operation.Once {
			// Responses are stored for an hour, and large ones would fill the ledger within a run.
			return fmt.Appendf(nil, `{"receipt":%q}`, load.ID(payload)), nil
		}
		return payload, nil
	}))
	return err
}
