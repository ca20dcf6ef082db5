package dev

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/internal/localnet"
	"github.com/agent-reach/reach/internal/trace"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

const demoPayload = `{"user_id": 42}`

type user struct {
	ID int64 `json:"user_id"`
}

type profile struct {
	user
	Name string `json:"name"`
	City string `json:"city"`
}

type order struct {
	Status   string  `json:"status"`
	Customer profile `json:"customer"`
}

func getProfile(_ context.Context, u user) (profile, error) {
	return profile{user: u, Name: "Ada", City: "Dublin"}, nil
}

// orderAgent looks its customer up in the other region.
type orderAgent struct{ client *reach.Client }

func (a orderAgent) place(ctx context.Context, u user) (order, error) {
	placed := order{Status: "placed"}
	_, err := a.client.Invoke(ctx, reach.Call{Service: "profile", Operation: "get", Payload: u}, &placed.Customer)
	return placed, err
}

// startAgents starts profile in the far region and order at home.
func (s *sandbox) startAgents(ctx context.Context) error {
	profiles, err := s.join(ctx, farRegion, filepath.Join(s.dir, "agents", "profile"), wire.IssueRequest{Name: "profile"})
	if err != nil {
		return err
	}
	_, err = profiles.Provide(ctx, reach.Definition{
		Service: "profile", Version: "1.0.0", Description: "Demo: looks up a customer",
		ACL: []string{"order@" + homeRegion, userAtHome},
	}, reach.Func("get", getProfile))
	if err != nil {
		return err
	}
	orders, err := s.join(ctx, homeRegion, filepath.Join(s.dir, "agents", "order"), wire.IssueRequest{Name: "order"})
	if err != nil {
		return err
	}
	_, err = orders.Provide(ctx, reach.Definition{
		Service: "order", Version: "1.0.0", Description: "Demo: places an order, asking profile for the customer",
		ACL: []string{userName},
	}, reach.Func("place", orderAgent{orders}.place))
	return err
}

// demonstrate makes the nested call and prints its trace.
func (s *sandbox) demonstrate(ctx context.Context, out io.Writer) error {
	if err := s.startAgents(ctx); err != nil {
		return err
	}
	client, err := s.join(ctx, homeRegion, s.credsDir(), wire.IssueRequest{Name: userName, Grants: userGrants()})
	if err != nil {
		return err
	}
	for _, region := range []string{homeRegion, farRegion} {
		if err := s.empower(ctx, region); err != nil {
			return err
		}
	}
	var result reach.Result
	// Word of the new profile agent takes a moment to reach the home region.
	err = localnet.Until(ctx, func() (err error) {
		result, err = client.Invoke(ctx, reach.Call{Service: "order", Operation: "place", Payload: reach.JSON(demoPayload)}, nil)
		return err
	})
	if err != nil {
		return fmt.Errorf("the demo call: %w", err)
	}
	s.user, s.traceID = client, result.TraceID
	var calls wire.Trace
	if err := client.Request(ctx, wire.MethodTrace, wire.TraceQuery{TraceID: s.traceID}, &calls); err != nil {
		return fmt.Errorf("the trace of the demo call: %w", err)
	}
	fmt.Fprintf(out, "\nOne call, across both regions, answered %s\n\n", display.Escape(string(result.Response)))
	trace.Print(out, calls, indent)
	return nil
}
