package main

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/agent-reach/reach/transport/ws"
)

// deployReachlet is [deployReach] with a reachlet that lends the caller its identity.
func deployReachlet(ctx context.Context, w workshop) (*deployment, error) {
	dir, err := os.MkdirTemp(w.dir, "reachlet-")
	if err != nil {
		return nil, err
	}
	d, err := deployReach(ctx, w)
	if err != nil {
		return nil, err
	}
	closeHubs := d.close
	r, err := testbed.StartReachlet(ctx, testbed.ReachletOptions{
		Binary: w.reachlet, Dir: dir, Env: []string{"REACH_CREDS=" + d.caller.Creds, "REACH_HUB_ADDR=" + d.caller.Address},
	})
	if err != nil {
		return nil, errors.Join(err, closeHubs())
	}
	d.servers = append(d.servers, r.PID())
	d.caller = job{Role: "reachlet-caller", Address: "ws" + strings.TrimPrefix(r.URL, "http") + "/ws", Creds: dir}
	d.close = func() error { return errors.Join(r.Kill(), closeHubs()) }
	return d, nil
}

// dialReachlet uses the connection code that the SDK does. It lasts as long as the process.
func dialReachlet(ctx context.Context, j job) (requester, error) {
	secret, err := os.ReadFile(filepath.Join(j.Creds, "local.secret"))
	if err != nil {
		return nil, err
	}
	header := http.Header{"Authorization": {"Bearer " + strings.TrimSpace(string(secret))}}
	socket, err := ws.Dial(ctx, j.Address, nil, header, ws.Options{MessageBytes: wire.TrustedLimits().MessageBytes})
	if err != nil {
		return nil, err
	}
	conn := rpc.New(socket, rpc.Service{Limits: wire.TrustedLimits()})
	go func() { _ = conn.Run() }() // Calls report its end.
	return func(ctx context.Context, payload []byte) ([]byte, error) {
		reply, err := conn.Call(ctx, wire.MethodInvoke, &wire.Call{Service: service, Operation: operation, Payload: payload})
		return reply.Response, err
	}, nil
}
