package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/pprof"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/load"
)

// role starts a child's work, which lasts as long as the process. A caller returns its traffic.
type role func(ctx context.Context, j job) (load.Plan, error)

func roles() map[string]role {
	return map[string]role{
		"sdk-caller":      calling(dialSDK),
		"sdk-provider":    providing(provideEcho),
		"rpc-caller":      calling(dialRPC),
		"route-caller":    calling(dialRoute),
		"mcp-caller":      calling(dialMCP),
		"batch-caller":    callInBatches,
		"reachlet-caller": calling(dialReachlet),
		"registrant":      calling(dialRegistry),
		"tool":            serving(serveTool),
		"nats-caller":     calling(dialNATS),
		"nats-provider":   providing(provideNATS),
		"nats-server":     serving(serveNATS),
		"nginx-caller":    calling(dialNginx),
		"etcd-caller":     calling(dialEtcd),
	}
}

func serving(serve func(j job) error) role {
	return func(_ context.Context, j job) (load.Plan, error) { return load.Plan{}, serve(j) }
}

func providing(provide func(ctx context.Context, j job) error) role {
	return func(ctx context.Context, j job) (none load.Plan, err error) {
		for range j.Shape.Providers {
			if err := provide(ctx, j); err != nil {
				return none, err
			}
		}
		return none, nil
	}
}

// calling opens the connections, and waits until a call has succeeded on each.
func calling(dial func(ctx context.Context, j job, connection int) (load.Call, error)) role {
	return func(ctx context.Context, j job) (load.Plan, error) {
		plan := load.Plan{InFlight: j.Shape.InFlight, Payloads: load.Numbered([]byte(j.Document))}
		next := plan.Payloads()
		for i := range j.Shape.Connections {
			call, err := dial(ctx, j, i)
			if err != nil {
				return plan, err
			}
			if err := testbed.Until(ctx, func(ctx context.Context) error { return call(ctx, next()) }); err != nil {
				return plan, err
			}
			plan.Connections = append(plan.Connections, call)
		}
		return plan, nil
	}
}

func runChild(ctx context.Context) error {
	input := jsontext.NewDecoder(os.Stdin)
	var j job
	if err := json.UnmarshalDecode(input, &j); err != nil {
		return err
	}
	play, ok := roles()[j.Role]
	if !ok {
		return fmt.Errorf("there is no role %q", j.Role)
	}
	plan, err := play(ctx, j)
	if err != nil {
		return fmt.Errorf("%s: %w", j.Role, err)
	}
	if j.Profile != "" {
		file, err := os.Create(j.Profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	return obey(ctx, input, plan)
}

// obey says that the child is ready, and makes a run for each order.
func obey(ctx context.Context, orders *jsontext.Decoder, plan load.Plan) error {
	for answer := any(struct{}{}); ctx.Err() == nil; answer = load.Run(ctx, plan) {
		if err := writeLine(os.Stdout, answer); err != nil {
			return err
		}
		var o order
		if err := json.UnmarshalDecode(orders, &o); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		plan.Duration, plan.Rate = time.Duration(o.Seconds*float64(time.Second)), o.Rate
	}
	return nil
}
