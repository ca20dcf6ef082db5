package main

import (
	"bytes"
	"context"
	_ "embed" // for agent.py
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/load"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/agent-reach/reach/transport/ws"
)

//go:embed agent.py
var pythonAgent string

// change turns the direct call from SDK to SDK into another way of making it.
type change func(ctx context.Context, s *stage, d *deployment) error

// ways is a scenario without a peer: each side is compared with the first, the direct call.
func ways(name string, traffic shape) scenario {
	adapted := func(request, response wire.Transform) change {
		return simply(func(d *deployment) {
			d.provider.Operation.Adapter, d.caller.Altered = &wire.Adapter{Request: &request, Response: &response}, true
		})
	}
	return scenario{name: name, shape: traffic, runs: 3, duration: time.Second, sides: []side{
		way("direct", "SDK to SDK", simply(func(*deployment) {})),
		way("fields", "Field adapter, both directions",
			adapted(wire.Transform{Fields: map[string]string{"text": "note"}}, wire.Transform{Fields: map[string]string{"note": "text"}})),
		way("jq", "jq adapter, both directions",
			adapted(wire.Transform{JQ: ".note = .text | del(.text)"}, wire.Transform{JQ: ".text = .note | del(.note)"})),
		way("batch", "`batch_invoke`", simply(func(d *deployment) { d.caller.Role, d.batched = "batch-caller", true })),
		way("once", "`once`", simply(func(d *deployment) { d.provider.Operation.Once, d.caller.Altered = true, true })),
		way("reachlet", "Caller behind a reachlet", throughReachlet, "reachlet"),
		way("python-caller", "Python caller", func(ctx context.Context, s *stage, d *deployment) error { return s.inPython(ctx, &d.caller) }, "python3"),
		way("python-provider", "Python provider", func(ctx context.Context, s *stage, d *deployment) error {
			d.caller.Altered = true
			return s.inPython(ctx, &d.provider)
		}, "python3"),
		way("mcp", "MCP `tools/call`", simply(func(d *deployment) { d.caller.Role = "mcp-caller" })),
		way("polling", "HTTPS fallback, both ends", simply(func(d *deployment) {
			d.caller.Env = []string{"REACH_TRANSPORT=poll"}
			d.provider.Env = d.caller.Env
		})),
	}}
}

// way gives a side a service of its own, on the hubs that all share.
func way(name, title string, apply change, needs ...string) side {
	return side{name: name, title: title, needs: append(needs, "reach"), deploy: func(ctx context.Context, s *stage) (deployment, error) {
		d, err := s.deployEcho(ctx, oneHub, name)
		if err == nil {
			err = apply(ctx, s, &d)
		}
		return d, err
	}}
}

func simply(apply func(d *deployment)) change {
	return func(_ context.Context, _ *stage, d *deployment) error {
		apply(d)
		return nil
	}
}

// inPython has the Python SDK of this checkout do a job.
func (s *stage) inPython(ctx context.Context, j *job) error {
	module := testbed.Run(ctx, testbed.Command("go", "list", "-m", "-f", "{{.Dir}}"))
	if module.Status != 0 {
		return fmt.Errorf("go list: %s", module.Stderr)
	}
	j.Command = []string{s.programs["python3"], "-c", pythonAgent}
	j.Env = []string{"PYTHONPATH=" + strings.TrimSpace(module.Stdout) + "/sdk/python/src"}
	return nil
}

// throughReachlet adds a reachlet that lends the caller its identity. Its CPU time counts as a server's.
func throughReachlet(ctx context.Context, s *stage, d *deployment) error {
	dir, err := os.MkdirTemp(s.dir, "reachlet-")
	if err != nil {
		return err
	}
	r, err := testbed.StartReachlet(ctx, testbed.ReachletOptions{
		Binary: s.programs["reachlet"], Dir: dir, Env: []string{"REACH_CREDS=" + d.caller.Creds, "REACH_HUB_ADDR=" + d.caller.address(0)},
	})
	if err != nil {
		return err
	}
	s.onClose(r.Kill)
	d.servers = append(d.servers, r.PID())
	d.caller.Role, d.caller.Creds = "reachlet-caller", r.Secret
	d.caller.Addresses = []string{"ws" + strings.TrimPrefix(r.URL, "http") + "/ws"}
	return nil
}

// dialReachlet uses the connection code that the SDK does.
func dialReachlet(ctx context.Context, j job, _ int) (load.Call, error) {
	header := http.Header{"Authorization": {"Bearer " + j.Creds}}
	socket, err := ws.Dial(ctx, j.address(0), nil, header, ws.Options{MessageBytes: wire.TrustedLimits().MessageBytes})
	if err != nil {
		return nil, err
	}
	conn := rpc.New(socket, rpc.Service{Limits: wire.TrustedLimits()})
	go func() { _ = conn.Run() }() // Calls report its end.
	return func(ctx context.Context, payload []byte) error {
		reply, err := conn.Call(ctx, wire.MethodInvoke, &wire.Call{Service: j.Service, Operation: operation, Payload: payload})
		if err != nil {
			return err
		}
		return load.Echoed(payload, reply.Response)
	}, nil
}

// callInBatches puts all of a connection's calls in flight into one request.
func callInBatches(ctx context.Context, j job) (load.Plan, error) {
	plan, err := calling(dialBatch)(ctx, j)
	plan.InFlight = 1
	return plan, err
}

func dialBatch(ctx context.Context, j job, connection int) (load.Call, error) {
	client, err := connectSDK(ctx, j, connection)
	if err != nil {
		return nil, err
	}
	var params []byte
	start := fmt.Sprintf(`{"service":%q,"operation":%q,"payload":`, j.Service, operation)
	return func(ctx context.Context, payload []byte) error {
		params = append(params[:0], `{"calls":[`...)
		for range j.Shape.InFlight {
			params = append(append(append(params, start...), payload...), "},"...)
		}
		params = append(params[:len(params)-1], "]}"...)
		var results reach.JSON
		if err := client.Request(ctx, wire.MethodBatch, reach.JSON(params), &results); err != nil {
			return err
		}
		if bytes.Count(results, load.ID(payload)) != j.Shape.InFlight {
			return fmt.Errorf("a batch lacks some responses: %.300s", results)
		}
		return nil
	}, nil
}

func dialMCP(_ context.Context, j job, _ int) (load.Call, error) {
	before := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":`, operation)
	return postToHub(j, envelope{"/mcp/" + j.Service, before, "}}", `"structuredContent":`})
}
