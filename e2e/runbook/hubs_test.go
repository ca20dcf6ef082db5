package runbook_test

import (
	"context"
	"strings"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
)

const threeHubs = "us=us-1,us-2,us-3"

func TestGrowAndShrink(t *testing.T) {
	t.Parallel()
	s := newSite(t, binary, "us=us-1")
	s.provide("stock", "us-1")
	s.traffic("us-1", "stock")
	s.refused("reach cluster remove us-1", "last hub")

	s.follow("Add hubs", "us-4", "us-2", "us-5", "us-3", "--wait 5", "--wait 3")
	// The clients were given only us-1, and us-1 lists only itself.
	s.follow("Replace a dead disk", "us-3", "us-1")
	s.wantHubs("us-1", "us-2", "us-3")
	s.follow("Add hubs")
	s.wantHubs("us-1", "us-2", "us-3", "us-4", "us-5")

	leader := s.status().Leader
	// The hub that is asked is the one to go.
	wantText(t, s.run("reach cluster remove "+leader+" --hub "+s.hub(leader).API), "Removed hub "+leader)
	s.awaitExit(leader)
	other := s.status().Hubs[0].Node
	s.follow("Remove a hub", "us-5", other)
	for _, removed := range []string{leader, other} {
		s.wantTurnedAway(removed)
	}
	if status := s.run("reach cluster status --wait 3"); strings.Contains(status, leader) || strings.Contains(status, other) {
		t.Fatal(status)
	}
}

// wantTurnedAway starts a removed hub, which must end and say why.
func (s *site) wantTurnedAway(host string) {
	s.t.Helper()
	output := testbed.Run(s.t.Context(), s.hubCommand(host))
	if output.Status != 1 {
		s.t.Fatalf("hub %s ended with status %d\n%s", host, output.Status, output.Stderr)
	}
	wantText(s.t, output.Stderr, "was removed from its region")
}

func TestUpkeep(t *testing.T) {
	t.Parallel()
	s := newSite(t, binary, threeHubs)
	s.provide("stock", "us-2")
	s.traffic("us-1", "stock")
	s.follow("Drain a hub")
	s.follow("Rolling restart")
	s.follow("Full disk")
	wantText(t, readFile(t, s.path("audit.jsonl")), "checkout")
	s.follow("Expiring certificates")
	s.run("reach call stock echo 1 --creds checkout-new")
	s.follow("Rotate the CA")
	s.follow("Replace a dead disk")

	s.stop("us-2")
	s.refused("reach cluster remove us-1", "no running majority")
	s.follow("Replace a machine")
	s.wantHubs("us-1", "us-3", "us-4")
	s.wantTurnedAway("us-2")
}

func TestBackUpRestoreAndRecover(t *testing.T) {
	t.Parallel()
	s := newSite(t, binary, threeHubs)
	s.provide("stock", "us-2")
	stop := s.traffic("us-1", "stock")
	s.follow("Back up")
	s.run("reach auth issue latecomer --out latecomer")
	s.follow("Restore")
	if list := s.run("reach auth list"); !strings.Contains(list, "checkout") {
		t.Fatal(list)
	}
	stop()

	s.run("reach auth issue survivor --out survivor")
	s.kill("us-2")
	s.kill("us-3")
	s.follow("Recover from lost quorum")
	wantText(t, s.run("reach auth list"), "survivor")
	client := s.connect("checkout", "us-3")
	eventually(t, func(ctx context.Context) error { return call(ctx, client, "stock", "pay", 1) })
}
