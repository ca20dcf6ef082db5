//go:build linux

package main

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/sdk/reach"
)

const (
	// requestTimeout is short, so that a worker is soon back from a hub that does not answer.
	requestTimeout = 2 * time.Second
	// stay is the mean time on one connection. A client leaves a hub that fails, and only a new one returns to it.
	stay = 4 * time.Second
	// pace is the mean pause between a worker's requests.
	pace = 200 * time.Millisecond
)

func connect(ctx context.Context, creds string, h *testbed.Hub) (*reach.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return reach.Connect(ctx, reach.Options{Creds: creds, Hubs: []string{h.API}, Logger: slog.New(slog.DiscardHandler)})
}

// visit connects to a hub, and for a while makes one request after another.
func visit(ctx context.Context, creds string, h *testbed.Hub, dice *rand.Rand, request func(context.Context, *reach.Client)) {
	client, err := connect(ctx, creds, h)
	if err != nil {
		sleep.For(ctx, pace)
		return
	}
	defer client.Close()
	for leave := time.Now().Add(around(dice, stay)); time.Now().Before(leave) && sleep.For(ctx, around(dice, pace)); {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		request(ctx, client)
		cancel()
	}
}
