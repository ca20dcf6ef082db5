package router_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/agent-reach/reach/transport/wire"
)

func TestAnA2AIDLeadsToItsInstanceWhateverTheShift(t *testing.T) {
	us, providers := shifted(t, func(d *wire.Definition) {
		d.A2ACard, d.Capabilities = []byte(`{}`), []wire.Capability{{Name: wire.A2ASendMessage}}
	}, wire.Share{Version: "1", Percent: 100})
	send := func(message, id string) func(*wire.Call) {
		return func(c *wire.Call) { c.Operation, c.Payload = wire.A2ASendMessage, fmt.Appendf(nil, message, id) }
	}
	at := func(service string) string {
		return wire.A2AIDPrefix + wire.A2AHome{Region: "us", Service: service, Version: "2", Instance: "2b"}.String() + ".rest"
	}
	for _, message := range []string{`{"id":%q}`, `{"text":"more","task_id":%q}`, `{"message":{"contextId":%q}}`} {
		if got := us.mustCall(send(message, at("s"))).Instance; got != "2b" {
			t.Errorf("%s reached %s", message, got)
		}
	}
	if got := us.mustCall(send(`{"taskId":%q}`, at("other"))).Version; got != "1" {
		t.Errorf("another service's id steered the call to version %s", got)
	}
	ownContext := send(`{"contextId":%q}`, "made-up")
	if first := us.mustCall(ownContext).Instance; us.mustCall(ownContext).Instance != first {
		t.Error("a context of the caller's own making moved")
	}
	us.Instances.Swap(providers["2b"].instance, nil)
	_ = us.mustFail(wire.NoAvailableAgent, wire.No, send(`{"id":%q}`, at("s")))
}

func TestAMadeUpA2AIDDoesNotPassTheShiftOfAnOrdinaryService(t *testing.T) {
	us, _ := shifted(t, func(d *wire.Definition) {
		d.Capabilities = []wire.Capability{{Name: wire.A2AGetTask}}
	}, wire.Share{Version: "1", Percent: 100})
	id := wire.A2AIDPrefix + wire.A2AHome{Region: "us", Service: "s", Version: "2", Instance: "2b"}.String() + ".rest"
	_ = us.mustFail(wire.NoAvailableAgent, wire.No, func(c *wire.Call) {
		c.Operation, c.Payload = wire.A2AGetTask, fmt.Appendf(nil, `{"id":%q}`, id)
	})
}

func TestACallerCannotChooseTheKeyOfA2AIDs(t *testing.T) {
	for _, card := range [][]byte{[]byte(`{}`), nil} {
		us := newRegion(t, "us")
		us.SignA2AWith([]byte("region"))
		us.define(func(d *wire.Definition) {
			d.Version, d.A2ACard, d.Capabilities = "1", card, []wire.Capability{{Name: wire.A2AGetTask}}
		})
		us.provide("a", "1", func(_ context.Context, c *wire.Call) (wire.Reply, error) { return wire.Reply{Response: c.Meta}, nil })
		got := wire.ReadA2AMeta(us.mustCall(func(c *wire.Call) {
			c.Operation, c.Meta = wire.A2AGetTask, wire.A2AMeta{Home: "mine", Key: []byte("mine")}.Encode()
		}).Response)
		if got.Home == "mine" || len(got.Key) != sha256.Size {
			t.Errorf("with the card %q the provider was told %+v", card, got)
		}
	}
}
