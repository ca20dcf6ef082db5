package runbook_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/agent-reach/reach/transport/wire"
)

// wantForgotten checks that region us neither lists a region nor remembers where it was.
func (s *site) wantForgotten(region, service string) {
	s.t.Helper()
	if shown := s.run("reach federation status --json") + s.run("reach registry list --json"); strings.Contains(shown, `"`+region+`"`) || strings.Contains(shown, service) {
		s.t.Fatal(shown)
	}
	eventually(s.t, func(context.Context) error {
		if peers := readFile(s.t, s.path("us-1:"+hubFolder+"/data/gossip/peers.json")); strings.Contains(peers, `"`+region+`"`) {
			return errors.New(peers)
		}
		return nil
	})
}

func (s *site) awaitText(line, text string) {
	s.t.Helper()
	eventually(s.t, func(context.Context) error {
		if output := s.reach(line); !strings.Contains(output.Stdout, text) {
			return fmt.Errorf("%s: %+v", line, output)
		}
		return nil
	})
}

func TestAddRemoveAndAddARegion(t *testing.T) {
	t.Parallel()
	s := newSite(t, binary, "us=us-1", "eu=eu-1")
	s.provide("stock", "eu-1")
	s.traffic("us-1", "stock")
	s.follow("Add a region")
	first := s.provide("tea", "ap-2")
	caller := s.connect("checkout", "us-1")
	eventually(t, func(ctx context.Context) error { return call(ctx, caller, "tea", "echo", 1) })
	// The earlier region's revocation must not hold against the later one's identity.
	s.run("reach auth issue guest --out first-guest --creds fed/admin/ap")
	s.run("reach auth revoke guest --creds fed/admin/ap")
	s.run("reach auth grant tea@ap --provide green")
	visit := "reach call stock echo 1 --creds creds/ap/tea --hub " + s.hub("us-1").API
	s.run(visit)

	s.refused("reach federation remove ap", "still running", "--force")
	s.refused("reach federation remove us", "cannot remove itself")
	s.refused("reach federation remove asia", "knows no region")
	s.refused("reach federation remove ap --creds creds/us/checkout", "needs the role admin")
	first.Close()
	wantText(t, s.follow("Remove a region"), "removed in us.\nStill known in eu", "removed in eu, us.")
	s.wantForgotten("ap", "tea")
	wantText(t, s.run("reach audit export"), "federation.remove")
	if list := s.run("reach auth list"); strings.Contains(list, "@ap") {
		t.Fatal(list)
	}
	s.refused(visit, "region ap was removed")

	for _, host := range []string{"ap-1", "ap-2", "ap-3"} {
		check(t, os.RemoveAll(s.path(host+":"+hubFolder)))
	}
	s.follow("Add a region")
	s.provide("coffee", "ap-1")
	eventually(t, func(ctx context.Context) error { return call(ctx, caller, "coffee", "pay", 1) })
	guest := s.connect("guest", "ap-3")
	eventually(t, func(ctx context.Context) error { return call(ctx, guest, "stock", "pay", 1) })
	s.refused(visit, "region ap was removed")
}

func TestARunningRegionThatIsCutOffStaysOut(t *testing.T) {
	t.Parallel()
	s := newSite(t, binary, "us=us-1", "eu=eu-1", "ap=ap-1")
	s.provide("stock", "us-1")
	tea := s.provide("tea", "ap-1")
	s.awaitText("reach registry list", "tea")
	eventually(t, func(ctx context.Context) error { return call(ctx, tea, "stock", "echo", 1) })
	visitor := s.dial("creds/ap/tea", "us-1")

	wantText(t, s.run("reach federation remove ap --force"), "Still known in eu")
	eventually(t, func(ctx context.Context) error {
		if call(ctx, tea, "stock", "echo", 1) == nil {
			return errors.New("a call from ap was served")
		}
		if err := call(ctx, visitor, "stock", "echo", 1); !errors.Is(err, wire.Unauthenticated) {
			return fmt.Errorf("the visitor's call ended with: %w", err)
		}
		return nil
	})
	s.wantForgotten("ap", "tea")

	// What eu publishes later shows that us has heard its gossip, which carries ap's newer summary.
	s.run("ssh us-1 systemctl restart reach-hub")
	s.provide("matcha", "ap-1")
	s.awaitText("reach registry list --creds fed/admin/eu", "matcha")
	s.provide("beer", "eu-1")
	s.awaitText("reach registry list", "beer")
	s.wantForgotten("ap", "matcha")

	s.stop("eu-1")
	wantText(t, s.run("reach federation remove ap"), "Not reached: eu")
}
