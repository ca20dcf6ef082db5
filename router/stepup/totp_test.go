package stepup

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

const step = stepSeconds * time.Second

func TestCodeWorksOnceWithinOneStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRegion(t)
		first, second := r.held(t, mfaCall("1")), r.held(t, mfaCall("2"))
		wantRefusal(t, r.approve(alice, first, "123456"), wire.PermissionDenied)
		_, code := r.enrol(t, alice)
		for _, bad := range []string{"", "abc", code(-2 * step), code(2 * step)} {
			wantRefusal(t, r.approve(alice, first, bad), wire.PermissionDenied)
		}
		wantRefusal(t, r.approve(alice, first, code(-step)), "")
		wantRefusal(t, r.approve(alice, second, code(-step)), wire.PermissionDenied)
		wantRefusal(t, r.approve(alice, second, code(step)[:3]+" "+code(step)[3:]), "")
		wantRefusal(t, r.hubs[0].Spend(t.Context(), mfaCall("1")), "")
	})
}

func TestWrongCodesLockTheApproverOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRegion(t)
		id := r.held(t, mfaCall("1"))
		_, code := r.enrol(t, alice)
		early, err := r.hubs[0].weigh(alice, code(0))
		check(t, err)
		for range freeGuesses {
			wantRefusal(t, r.approve(alice, id, "wrong"), wire.PermissionDenied)
		}
		wantRefusal(t, r.approve(alice, id, code(0)), wire.RateLimited)
		// A guess that another hub weighed before the lockout is refused all the same.
		_, err = r.hubs[0].decide(t.Context(), decide{ID: id, Approver: alice.String(), Grant: true, Guess: early})
		wantRefusal(t, classified(err), wire.RateLimited)

		time.Sleep(firstLockout)
		wantRefusal(t, r.approve(alice, id, "wrong"), wire.PermissionDenied)
		time.Sleep(firstLockout)
		wantRefusal(t, r.approve(alice, id, code(0)), wire.RateLimited)
		time.Sleep(firstLockout)
		wantRefusal(t, r.approve(alice, id, code(0)), "")
	})
}

func TestSecretEndsWithItsGenerationOrSuccessor(t *testing.T) {
	r := newRegion(t)
	id := r.held(t, mfaCall("1"))
	_, old := r.enrol(t, alice)
	reissued := &wire.Caller{Name: "alice", Region: "us", Generation: 2}
	wantRefusal(t, r.approve(reissued, id, old(0)), wire.PermissionDenied)
	_, code := r.enrol(t, reissued)
	wantRefusal(t, r.approve(alice, id, old(0)), wire.PermissionDenied)
	wantRefusal(t, r.approve(reissued, id, code(0)), "")
}
