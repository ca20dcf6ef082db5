package e2e

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/agent-reach/reach/transport/wire"
	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

func TestQueueGroupOnNATS(t *testing.T) {
	r := newHealthRig(t, "queued")
	server, err := natsd.NewServer(&natsd.Options{Host: "127.0.0.1", Port: natsd.RANDOM_PORT, NoSigs: true, Authorization: "queue-token"})
	check(t, err)
	server.Start()
	defer server.Shutdown()
	if !server.ReadyForConnections(patience) {
		t.Fatal("the NATS server did not start")
	}
	address, admin := server.Addr().String(), as(t, r.f.AdminDir("us"))
	succeed(t, admin("queue-token\n", "secret", "set", "queued-token", "--service", r.service, "--host", address, "--from-file", "-"))
	instance := r.register(r.admin, "nats://"+address+"/stock.check", `"protocol":"agent-reach/json-v1"`,
		`"auth":{"mode":"bearer","secret_id":"queued-token"}`, `"heartbeat":{"interval":"100ms"}`)
	caller := newRawClient(t, r.callerDir)
	wantError(t, caller.rpc(r.f.Hubs("us")[0].API, invokeEcho(r.service, "{}")), 502, "all_agents_failed", "no")

	var runs [2]atomic.Int32
	for i := range runs {
		worker, err := nats.Connect(server.ClientURL(), nats.Token("queue-token"), nats.NoReconnect())
		check(t, err)
		defer worker.Close()
		_, err = worker.QueueSubscribe("stock.check", "workers", func(m *nats.Msg) {
			runs[i].Add(1)
			_ = m.Respond(m.Data)
		})
		check(t, errors.Join(err, worker.Flush()))
	}
	for i := range 60 {
		answer := caller.rpc(r.f.Hubs("us")[1+i%2].API, invokeEcho(r.service, awkward, fmt.Sprintf(`"request_id":"q-%d"`, i)))
		wantResponse(t, answer, fmt.Sprintf(`{"request_id":"q-%d","from":"queued-user","capability":"queued.id","payload":%s}`, i, awkward))
	}
	if a, b := runs[0].Load(), runs[1].Load(); a == 0 || b == 0 || a+b != 60 {
		t.Errorf("the workers ran %d and %d of 60 calls", a, b)
	}
	succeed(t, admin("", "ping", r.service))

	for path, cause := range map[string]string{"": "missing", "/a.*": "wildcard", "/a.>": "wildcard", "/a%20b": "white space", "/a..b": "empty part", "/$SYS.x": "NATS itself"} {
		fail(t, admin(string(r.definition("nats://"+address+path)), "registry", "register", "-f", "-"), "base_url", cause)
	}
	server.Shutdown()
	r.becomes(instance, wire.Offline)
	fail(t, admin("", "ping", r.service), "the connect leg")
}
