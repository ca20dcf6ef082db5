package main

import (
	"context"
	"errors"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	region     = "us"
	callerName = "caller"
	service    = "echo"
	operation  = "say"

	// The rule reads the payload, and its quota is counted but never reached.
	rules = `policy bench {
  match  { service == echo  operation == say  policy_hint.from == caller  payload.id != "" }
  action { effect = allow  quota = "1000000000/hour" }
}`
	payloadSchema = `{"type":"object","required":["id","text"],"additionalProperties":false,
  "properties":{"id":{"type":"string","minLength":16,"maxLength":16},"text":{"type":"string"}}}`
)

func deployReach(ctx context.Context, w workshop) (*deployment, error) {
	return deployRegion(ctx, w, 0)
}

func deploySibling(ctx context.Context, w workshop) (*deployment, error) {
	return deployRegion(ctx, w, 1)
}

// deployRegion starts a region as production would, with the caller on its first hub. All three hubs' CPU time counts.
func deployRegion(ctx context.Context, w workshop, responderHub int) (*deployment, error) {
	f, err := testbed.Start(ctx, testbed.Options{Regions: []string{region}, HubsPerRegion: 3, Binary: w.binary, Settings: "profiling: true"})
	if err != nil {
		return nil, err
	}
	d := &deployment{close: f.Close}
	for _, hub := range f.Hubs() {
		d.servers = append(d.servers, hub.PID())
	}
	d.profiled = f.Hubs()[0]
	d.caller = job{Role: "reach-caller", Address: f.Hubs()[0].API}
	d.responder = job{Role: "reach-responder", Address: f.Hubs()[responderHub].API}
	if d.caller.Creds, err = f.Issue(ctx, region, callerName, wire.Grants{}); err == nil {
		d.responder.Creds, err = f.Issue(ctx, region, service, wire.Grants{})
	}
	if err == nil {
		err = govern(ctx, f, region)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return d, nil
}

func govern(ctx context.Context, f *testbed.Federation, region string) error {
	admin, err := f.Connect(ctx, f.AdminDir(region))
	if err != nil {
		return err
	}
	defer admin.Close()
	return admin.Request(ctx, wire.MethodPolicyApply, wire.RuleFile{Name: "bench", Source: rules}, nil)
}

func connectReach(ctx context.Context, j job) (*reach.Client, error) {
	return reach.Connect(ctx, reach.Options{Creds: j.Creds, Hubs: []string{j.Address}})
}

func dialReach(ctx context.Context, j job) (requester, error) {
	client, err := connectReach(ctx, j)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, payload []byte) ([]byte, error) {
		result, err := client.Invoke(ctx, reach.Call{Service: service, Operation: operation, Payload: reach.JSON(payload)}, nil)
		return result.Response, err
	}, nil
}

func respondReach(ctx context.Context, j job) error {
	client, err := connectReach(ctx, j)
	if err != nil {
		return err
	}
	definition := reach.Definition{
		Service: service, Version: "1.0.0", ACL: []string{callerName},
		Capabilities: []wire.Capability{{Name: operation, Schema: reach.JSON(payloadSchema)}},
	}
	_, err = client.Provide(ctx, definition,
		reach.RawFunc(operation, func(_ context.Context, payload reach.JSON) (reach.JSON, error) { return payload, nil }))
	return err
}
