//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/e2e/soak/history"
	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	caller = "caller"
	// keyEvery is how often a region's callers move to a new once key. Until then they race for the same one.
	keyEvery = 300 * time.Millisecond
	// callTimeout is below requestTimeout, so that most calls end with a hub's verdict.
	callTimeout = 1500 * time.Millisecond
)

// calls is the workload of callers and agents.
type calls struct {
	*run
	created     time.Time
	serial      atomic.Int64
	once, plain history.Executions
}

// order is the payload of every call.
type order struct {
	Key     string          `json:"key"`
	Payload history.Payload `json:"payload"`
}

// newCalls makes the identities, and starts in each region a resident: an agent that stays to the end, however often it must reconnect.
func newCalls(ctx context.Context, r *run) (*calls, error) {
	c := &calls{run: r, created: time.Now()}
	for _, region := range r.regions {
		_, callerErr := r.lab.Issue(ctx, region, caller, wire.Grants{})
		agent, agentErr := r.lab.Issue(ctx, region, till, wire.Grants{Provide: []string{vault}})
		if err := errors.Join(callerErr, agentErr); err != nil {
			return nil, err
		}
		resident, err := r.lab.Connect(ctx, agent)
		if err != nil {
			return nil, err
		}
		if err := c.provide(ctx, resident); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// work calls through one hub, mostly as its own region's caller and sometimes as a visitor from another.
func (c *calls) work(ctx context.Context, h *testbed.Hub, dice *rand.Rand) {
	for ctx.Err() == nil {
		home := h.Region
		if dice.IntN(2) == 0 {
			home = pick(dice, c.regions)
		}
		visit(ctx, c.lab.CredsDir(home, caller), h, dice, func(ctx context.Context, client *reach.Client) {
			call := reach.Call{Service: till, Timeout: callTimeout}
			if dice.IntN(2) == 0 {
				call.Region = pick(dice, c.regions)
			}
			switch roll := dice.IntN(10); {
			case roll < 5:
				c.pay(ctx, client, call, home, dice)
			case roll < 8:
				_ = c.note(ctx, client, call) // The history has the outcome.
			case roll < 9:
				call.Operation = "purge"
				c.trespass(ctx, client, call)
			default:
				call.Service, call.Operation = vault, "open"
				c.trespass(ctx, client, call)
			}
		})
	}
}

// pay makes a once call: with the newest key or one from before the last faults, and now and then with another payload.
func (c *calls) pay(ctx context.Context, client *reach.Client, call reach.Call, home string, dice *rand.Rand) {
	age := pick(dice, []int{0, 0, 0, 1, dice.IntN(10), dice.IntN(200)})
	o := order{Key: fmt.Sprintf("pay-%s-%d", home, max(0, int(time.Since(c.created)/keyEvery)-age))}
	if dice.IntN(20) == 0 {
		o.Payload = 1
	}
	call.Operation, call.IdempotencyKey = "pay", o.Key
	result, err := c.invoke(ctx, client, call, o, &c.once)
	if err == nil && result.Attempts == 0 {
		c.count(onceRepeats)
	}
	if err == nil && result.Region != home {
		c.count(onceAbroad)
	}
}

// note makes an ordinary call. It is not idempotent, so it too may run only once.
func (c *calls) note(ctx context.Context, client *reach.Client, call reach.Call) error {
	call.Operation = "note"
	_, err := c.invoke(ctx, client, call, order{Key: fmt.Sprint("note-", c.serial.Add(1))}, &c.plain)
	if err == nil {
		c.count(plainAnswers)
	}
	return err
}

func (c *calls) invoke(ctx context.Context, client *reach.Client, call reach.Call, o order, record *history.Executions) (reach.Result, error) {
	var serial int64
	call.Payload = o
	start := time.Now()
	result, err := client.Invoke(ctx, call, &serial)
	record.Call(o.Key, o.Payload, serial, start, time.Now(), err)
	if err != nil && !errors.Is(err, wire.Conflict) {
		c.count(failedCalls)
	}
	return result, err
}

// trespass makes a call that policy denies.
func (c *calls) trespass(ctx context.Context, client *reach.Client, call reach.Call) {
	if _, err := client.Invoke(ctx, call, nil); err == nil {
		c.fail(deniedCalls, fmt.Errorf("%s.%s was answered", call.Service, call.Operation))
	} else if errors.Is(err, wire.PermissionDenied) {
		c.count(denials)
	}
}

// checkResidents calls each region through each hub. Only the residents are left to answer.
func (c *calls) checkResidents(ctx context.Context) error {
	for _, h := range c.lab.Hubs() {
		client, err := c.lab.Connect(ctx, c.lab.CredsDir(h.Region, caller), h)
		if err != nil {
			return err
		}
		defer client.Close()
		for _, region := range c.regions {
			call := reach.Call{Service: till, Region: region, Timeout: callTimeout}
			if err := testbed.Until(ctx, func(ctx context.Context) error { return c.note(ctx, client, call) }); err != nil {
				return fmt.Errorf("the agent of %s cannot be called through %s: %w", region, h.Node, err)
			}
		}
	}
	return nil
}
