//go:build outside

package e2e

import (
	"context"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/uplink"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

func TestOutsideGoAgentBehindNginx(t *testing.T) {
	f := private(t, testbed.Options{Binary: binary, Regions: []string{"us"}})
	nginx, err := testbed.StartNginx(t.Context(), t.TempDir(), f.Hubs()...)
	check(t, err)
	t.Cleanup(func() { check(t, nginx.Close()) })
	dir := bearerFor(t, f, "proxied", nginx.CA)
	provider, calls := selfCaller(t, dir, "proxied", nginx.Address), &traffic{t: t}
	caller := connectVia(t, dir, nginx.Address)
	calls.add(caller, "proxied")
	wantOnlyLargeCallsFail(t, caller, "proxied")
	calls.flow()
	check(t, f.Hub(provider.Hello().Node).Stop(t.Context()))
	calls.flow()
	wantText(t, succeed(t, f.CLI(t.Context(), "", "call", "proxied", "echo", "41", "--creds", dir, "--hub", nginx.Address)), "41")
}

func TestOutsideGoAgentBehindAnIdleCutter(t *testing.T) {
	const idle = 2 * time.Second
	for _, transport := range []uplink.Transport{uplink.WebSocket, uplink.Polling} {
		t.Run(string(transport), func(t *testing.T) {
			t.Setenv("REACH_TRANSPORT", string(transport))
			f, service := shared(t), "idle-"+string(transport)
			cutter, err := testbed.StartIdleCutter(f.Hub("us-1").API, idle)
			check(t, err)
			t.Cleanup(cutter.Close)
			slow := reach.RawFunc("slow", func(ctx context.Context, payload reach.JSON) (reach.JSON, error) {
				select {
				case <-time.After(2 * idle):
					return payload, nil
				case <-ctx.Done():
					return nil, ctx.Err()
				}
			})
			client := selfCaller(t, issue(t, f, "us", service, wire.Grants{}), service, cutter.Address, slow)
			_, err = client.Invoke(t.Context(), reach.Call{Service: service, Operation: "slow"}, nil)
			check(t, err)
			check(t, echoText(t.Context(), client, service, 100))
			// Polling leaves the socket that it sends on idle; a WebSocket is never idle.
			if cuts := cutter.Cuts.Load(); (cuts > 0) != (transport == uplink.Polling) {
				t.Errorf("%d connections were cut", cuts)
			}
		})
	}
}
