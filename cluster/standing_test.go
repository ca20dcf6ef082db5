package cluster

import (
	"errors"
	"strings"
	"testing"
)

func TestAMemberRemovedWhileCutOffFailsOnItsReturn(t *testing.T) {
	t.Parallel()
	r := startRegion(t, 3)
	leader, others := r.roles()
	r.isolated.Store(others[0].id)
	if err := leader.Remove(t.Context(), others[0].id); err != nil {
		t.Fatal(err)
	}
	r.isolated.Store("")
	r.eventually("it fails", func() bool { return len(others[0].Failed()) > 0 })
	if err := <-others[0].Failed(); !errors.Is(err, ErrRemoved) {
		t.Fatalf("got %v", err)
	}
	r.write(leader, "after", leader, others[1])
}

func TestAFeatureNeedsEveryMembersWord(t *testing.T) {
	t.Parallel()
	r := startRegion(t, 3)
	wantRefusal := func(feature Feature, cause string) {
		t.Helper()
		if err := r.hubs[0].Require(t.Context(), feature); !errors.Is(err, ErrNotUnderstood) || !strings.Contains(err.Error(), cause) {
			t.Fatalf("got %v", err)
		}
	}
	if err := r.hubs[0].Require(t.Context(), FeatureRestore); err != nil {
		t.Fatal(err)
	}
	wantRefusal("time travel", "runs an older release")
	r.hubs[2].Kill()
	wantRefusal(FeatureRestore, r.hubs[2].id+" does not answer")
}
