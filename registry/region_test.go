package registry_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/agent-reach/reach/registry"
)

func TestARemovedRegionLeavesOnlyItsRemoval(t *testing.T) {
	l := founded(t)
	for _, region := range []string{"eu", "ap"} {
		l.must(t, heed(region, "ann", 3))
		l.must(t, revoke("bob@"+region))
	}
	l.must(t, registry.Command{RemoveRegion: &registry.RemoveRegion{Region: "eu", Epoch: 7, At: 1000}})

	var saved bytes.Buffer
	restored := registry.NewStore()
	if err := l.Snapshot()(&saved); err != nil {
		t.Fatal(err)
	}
	if err := restored.Restore(&saved); err != nil {
		t.Fatal(err)
	}
	for _, view := range []*registry.View{l.View(), restored.View()} {
		if view.Generation("ann@eu") != 1 || view.Identity("bob@eu") != nil {
			t.Error("the region's revocations or bans are left")
		}
		if view.Generation("ann@ap") != 3 || view.Identity("bob@ap") == nil || view.RefuseRemoved("ap", time.Unix(999, 0)) != nil {
			t.Error("another region was touched")
		}
		if view.RefuseRemoved("eu", time.Unix(999, 0)) == nil || view.RefuseRemoved("eu", time.Unix(1000, 0)) != nil {
			t.Error("only keys from before the removal are to be refused")
		}
	}
}
