package e2e

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/coder/websocket"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/transport/wire"
)

func TestAnEarlyClientHearsThatTheCrowdHasGrown(t *testing.T) {
	f := private(t, testbed.Options{Regions: []string{"us"}, Binary: binary})
	hub, client := f.Hub("us-1").API, newRawClient(t, issue(t, f, "us", "crowd", wire.Grants{}))
	header := client.header()
	header.Set(wire.HeaderClient, "early.1")
	early, _, err := websocket.Dial(t.Context(), "wss://"+hub+"/ws", &websocket.DialOptions{HTTPClient: client.http, HTTPHeader: header}) //nolint:bodyclose // Dial closes it
	check(t, err)
	defer func() { _ = early.CloseNow() }()
	const crowd = 500
	for range crowd {
		client.dial(hub)
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	_, data, err := early.Read(ctx)
	check(t, err)
	var told struct {
		Method string
		Params wire.HubList
	}
	if check(t, json.Unmarshal(data, &told)); told.Method != wire.MethodHubs || told.Params.Connections < crowd || len(told.Params.Hubs) != 3 {
		t.Errorf("got %s", data)
	}
}
