package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/agent-reach/reach/transport/wire"
)

func TestRefusalsHarmNoOtherConnection(t *testing.T) {
	f := shared(t)
	provider, caller := rawPair(t, "guarded")
	provider.serveEcho()
	callerDir, strangerDir := f.CredsDir("us", "guarded-caller"), issue(t, f, "us", "stranger", wire.Grants{})
	hub, call := f.Hub("us-1").API, invokeEcho("guarded", "1")
	bystander := caller.dial(hub)

	unauthenticated := func(t *testing.T, c *rawClient) {
		status, body := c.post(hub, "/rpc", call)
		wantError(t, parse[message](t, body), 401, "unauthenticated", "no")
		routeStatus, body := c.post(hub, "/route", `{"target_capability":"guarded.echo"}`)
		_, socketStatus := c.handshake(hub)
		if status != http.StatusUnauthorized || routeStatus != status || socketStatus != status || parse[routeAnswer](t, body).Error != "unauthenticated" {
			t.Errorf("/rpc %d, /ws %d, /route %d %s", status, socketStatus, routeStatus, body)
		}
	}
	bothWays := func(t *testing.T, dir, text string, code int, reason string) {
		c := newRawClient(t, dir)
		wantError(t, c.rpc(hub, text), code, reason, "no")
		wantError(t, c.dial(hub).ask(text), code, reason, "no")
	}
	for name, refuse := range map[string]func(*testing.T){
		"no certificate": func(t *testing.T) {
			c := newRawClient(t, callerDir)
			c.tls.Certificates = nil
			unauthenticated(t, c)
		},
		"no token": func(t *testing.T) {
			c := newRawClient(t, callerDir)
			c.token = ""
			unauthenticated(t, c)
		},
		"a token with another certificate": func(t *testing.T) {
			c := newRawClient(t, strangerDir)
			c.token = caller.token
			unauthenticated(t, c)
		},
		"a false from": func(t *testing.T) {
			bothWays(t, callerDir, invokeEcho("guarded", "1", `"policy_hint":{"from":"stranger"}`), 403, "permission_denied")
			bothWays(t, strangerDir, invokeEcho("guarded", "1", `"policy_hint":{"from":"guarded-caller"}`), 403, "permission_denied")
		},
		"an unlisted caller": func(t *testing.T) { bothWays(t, strangerDir, call, 403, "permission_denied") },
		"an admin":           func(t *testing.T) { bothWays(t, f.AdminDir("eu"), call, 403, "permission_denied") },
		"another's service": func(t *testing.T) {
			claim := request("reach.registry.register", `{"service":"guarded","capabilities":[{"name":"echo"}]}`)
			wantError(t, newRawClient(t, strangerDir).dial(hub).ask(claim), 403, "permission_denied", "no")
		},
		"an agent that issues": func(t *testing.T) {
			bothWays(t, strangerDir, request("reach.auth.issue", `{"name":"friend"}`), 403, "permission_denied")
		},
		"malformed JSON": func(t *testing.T) {
			bothWays(t, callerDir, `{"jsonrpc":"2.0","id":7,`, -32700, "invalid_payload")
			socket := newRawClient(t, callerDir).dial(hub)
			socket.ask("not JSON")
			wantResponse(t, socket.ask(call), "1")
		},
		"an oversized message": func(t *testing.T) {
			c, huge := newRawClient(t, callerDir), invokeEcho("guarded", `"`+strings.Repeat("x", 4<<20)+`"`)
			status, body := c.post(hub, "/rpc", huge)
			wantError(t, parse[message](t, body), 413, "too_large", "no")
			if status != http.StatusRequestEntityTooLarge {
				t.Errorf("/rpc answered %d", status)
			}
			socket := c.dial(hub)
			_ = socket.conn.Write(t.Context(), websocket.MessageText, []byte(huge)) // the hub may refuse before the end
			answer := socket.receive()
			wantError(t, answer, 413, "too_large", "no")
			wantText(t, answer.Error.Message, "message_bytes")
		},
	} {
		t.Run(name, refuse)
		wantResponse(t, bystander.ask(call), "1")
	}
}
