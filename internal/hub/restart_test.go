package hub_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/agent-reach/reach/internal/cli"
	"github.com/agent-reach/reach/internal/hub"
	"github.com/agent-reach/reach/internal/localnet"
	"github.com/agent-reach/reach/internal/provision"
)

// A snapshot gives the hub a catalog that it could publish, and that may be out of date.
func TestHubRestartedWithoutQuorumPublishesNoSummary(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	if cli.Run(ctx, []string{"init", "--dir", dir, "--local", "us"}, nil, io.Discard, t.Output()) != 0 {
		t.FailNow()
	}
	entries, err := provision.Hubs(dir)
	check(err)
	start := func(i int) *hub.Hub {
		h, err := localnet.Start(entries[i], io.Discard)
		check(err)
		t.Cleanup(h.Kill)
		return h
	}
	hubs := []*hub.Hub{start(0), start(1), start(2)}
	check(localnet.WaitReady(ctx, dir, entries))
	check(hubs[0].Parts().Cluster.Snapshot())
	for _, h := range hubs {
		h.Kill()
	}

	alone := start(0).Parts()
	published := func() error {
		for _, region := range alone.Gossip.Regions() {
			if region.Summary != nil {
				return nil
			}
		}
		return errors.New("there is no summary")
	}
	check(localnet.Until(ctx, func() error {
		if alone.Cluster.Status().State != "candidate" {
			return errors.New("it does not stand for election")
		}
		return nil
	}))
	if _, err := localnet.Get(ctx, entries[0], "/readyz"); err == nil || published() == nil || alone.View().SummaryIndex == 0 {
		t.Fatalf("readyz: %v; summary: %v; restored to index %d", err, published(), alone.View().SummaryIndex)
	}
	start(1)
	check(localnet.Until(ctx, published))
}
