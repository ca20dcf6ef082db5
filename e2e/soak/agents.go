//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/e2e/soak/history"
	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/sdk/reach"
)

// Every region has both services. A rule denies one operation of the till, and the vault's acl omits the caller.
const (
	till    = "till"
	vault   = "vault"
	noPurge = `{"rules": [{"name": "no-purge", "match": {"operation": "purge"}, "action": {"effect": "deny"}}]}`
)

// workTime keeps calls running long enough for faults to meet them.
const workTime = 30 * time.Millisecond

func (c *calls) provide(ctx context.Context, agent *reach.Client) error {
	ctx, cancel := context.WithTimeout(ctx, testbed.Patience)
	defer cancel()
	var rules reach.RuleSet
	if err := json.Unmarshal([]byte(noPurge), &rules); err != nil {
		return err
	}
	_, err := agent.Provide(ctx, reach.Definition{Service: till, ACL: []string{caller + "@*"}, Policy: &rules},
		reach.Func("pay", func(ctx context.Context, o order) (int64, error) {
			c.count(onceRuns)
			return c.execute(ctx, o, &c.once), nil
		}, reach.Once()),
		reach.Func("note", func(ctx context.Context, o order) (int64, error) { return c.execute(ctx, o, &c.plain), nil }),
		reach.RawFunc("purge", c.forbidden),
	)
	if err != nil {
		return err
	}
	_, err = agent.Provide(ctx, reach.Definition{Service: vault, ACL: []string{"keeper"}}, reach.RawFunc("open", c.forbidden))
	return err
}

func (c *calls) execute(ctx context.Context, o order, record *history.Executions) (serial int64) {
	serial = c.serial.Add(1)
	record.Ran(o.Key, history.Run{Payload: o.Payload, Serial: serial}, time.Now())
	sleep.For(ctx, workTime)
	return serial
}

func (c *calls) forbidden(ctx context.Context, payload reach.JSON) (reach.JSON, error) {
	call := reach.Info(ctx)
	c.fail(deniedCalls, fmt.Errorf("%s.%s ran for %s", call.Service, call.Operation, call.From))
	return payload, nil
}

// wander is an agent that comes and goes, on any hub of a region. It leaves with or without draining.
func (c *calls) wander(ctx context.Context, region string, dice *rand.Rand) {
	for sleep.For(ctx, pace) {
		agent, err := connect(ctx, c.lab.CredsDir(region, till), pick(dice, c.lab.Hubs(region)))
		if err != nil {
			continue
		}
		if c.provide(ctx, agent) == nil {
			c.count(reconnections)
			sleep.For(ctx, around(dice, stay))
		}
		if dice.IntN(2) == 0 {
			draining, cancel := context.WithTimeout(ctx, requestTimeout)
			_ = agent.Shutdown(draining) // A fault may cut it short.
			cancel()
		}
		agent.Close()
	}
}
