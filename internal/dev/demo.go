package dev

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/internal/localnet"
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

// hop is one call, as its caller saw it.
type hop struct {
	label, enteredAt string
	result           reach.Result
	cost             time.Duration
}

func timedCall(ctx context.Context, client *reach.Client, call reach.Call, response any) (hop, error) {
	hello, began := client.Hello(), time.Now()
	result, err := client.Invoke(ctx, call, response)
	return hop{hello.Identity + " → " + call.Service + "." + call.Operation, hello.Node, result, time.Since(began)}, err
}

func getProfile(_ context.Context, u user) (profile, error) {
	return profile{user: u, Name: "Ada", City: "Dublin"}, nil
}

// orderAgent looks its customer up in the other region.
type orderAgent struct {
	client *reach.Client
	// lookups holds the first nested call that succeeded, for the trace.
	lookups chan hop
}

func (a orderAgent) place(ctx context.Context, u user) (order, error) {
	placed := order{Status: "placed"}
	lookup, err := timedCall(ctx, a.client, reach.Call{Service: "profile", Operation: "get", Payload: u}, &placed.Customer)
	if err != nil {
		return order{}, err
	}
	select {
	case a.lookups <- lookup:
	default:
	}
	return placed, nil
}

// startAgents starts profile in the far region and order at home, and returns order's lookups.
func (s *sandbox) startAgents(ctx context.Context) (<-chan hop, error) {
	profiles, err := s.join(ctx, farRegion, filepath.Join(s.dir, "agents", "profile"), wire.IssueRequest{Name: "profile"})
	if err != nil {
		return nil, err
	}
	_, err = profiles.Provide(ctx, reach.Definition{
		Service: "profile", Version: "1.0.0", Description: "Demo: looks up a customer",
		ACL: []string{"order@" + homeRegion, userName + "@" + homeRegion},
	}, reach.Func("get", getProfile))
	if err != nil {
		return nil, err
	}
	orders, err := s.join(ctx, homeRegion, filepath.Join(s.dir, "agents", "order"), wire.IssueRequest{Name: "order"})
	if err != nil {
		return nil, err
	}
	agent := orderAgent{client: orders, lookups: make(chan hop, 1)}
	_, err = orders.Provide(ctx, reach.Definition{
		Service: "order", Version: "1.0.0", Description: "Demo: places an order, asking profile for the customer",
		ACL: []string{userName},
	}, reach.Func("place", agent.place))
	return agent.lookups, err
}

// demonstrate makes the nested call and prints its hops.
func (s *sandbox) demonstrate(ctx context.Context, out io.Writer) error {
	lookups, err := s.startAgents(ctx)
	if err != nil {
		return err
	}
	grants := wire.Grants{Roles: []string{"admin"}, Provide: []string{"*"}}
	client, err := s.join(ctx, homeRegion, s.credsDir(), wire.IssueRequest{Name: userName, Grants: grants})
	if err != nil {
		return err
	}
	var outer, inner hop
	// Word of the new profile agent takes a moment to reach the home region.
	err = localnet.Until(ctx, func() (err error) {
		outer, err = timedCall(ctx, client, reach.Call{Service: "order", Operation: "place", Payload: reach.JSON(demoPayload)}, nil)
		select {
		case inner = <-lookups:
			return err
		default:
			return cmp.Or(err, errors.New("another agent than the demo's answered; stop your own order agent"))
		}
	})
	if err != nil {
		return fmt.Errorf("the demo call: %w", err)
	}
	inner.label = "└ " + inner.label

	fmt.Fprintf(out, "\nOne call, across both regions (trace %s):\n\n", outer.result.TraceID)
	table := display.NewTable("CALL", "ENTERED AT", "SERVED AT", "REGION", "TIME", "RESPONSE")
	for _, h := range []hop{outer, inner} {
		table.Add(h.label, h.enteredAt, h.result.Hub, h.result.Region, display.Milliseconds(h.cost), string(h.result.Response))
	}
	table.Indent = indent
	table.Print(out)
	return nil
}
