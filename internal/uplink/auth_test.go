package uplink_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/uplink/uplinktest"
	"github.com/agent-reach/reach/transport/wire"
)

// withToken returns a credentials folder whose token lasts for ttl.
func withToken(t *testing.T, r *uplinktest.Region, ttl time.Duration, bearer bool) string {
	dir := r.Credentials("a")
	credentials, err := creds.Load(dir)
	check(t, err)
	key := credentials.Certificate().PublicKey
	if bearer {
		key = nil
	}
	token, _, err := r.Federation.Authority(uplinktest.Home).IssueToken(identity.Principal{Region: uplinktest.Home, Name: "a", Generation: 1}, key, ttl)
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir, "token"), []byte(token), 0o600))
	return dir
}

func TestTokenIsRenewedAndSaved(t *testing.T) {
	t.Parallel()
	for name, ttl := range map[string]time.Duration{"at half-life": 3 * time.Second, "after a weekend off": -48 * time.Hour} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := uplinktest.New(t, 1)
			dir := withToken(t, r, ttl, false)
			check(t, start(t, dir).Ready(t.Context()))
			uplinktest.Eventually(t, "a new token is on disk", func() bool {
				saved, err := creds.Load(dir)
				check(t, err)
				_, expires := saved.TokenLifetime()
				return time.Until(expires) > time.Minute
			})
			if renewals, connections := r.Count(wire.MethodRenew), r.Count(wire.MethodHello); renewals != 1 || connections != 1 {
				t.Errorf("%d renewals and %d connections, want one of each", renewals, connections)
			}
		})
	}
}

func TestRefusedTokenIsRenewedUnlessItIsABearer(t *testing.T) {
	t.Parallel()
	r := uplinktest.New(t, 1)
	r.Fail(wire.MethodHello, wire.Refuse(wire.Unauthenticated, "stale"))
	check(t, start(t, r.Credentials("a")).Ready(t.Context()))

	bearer := withToken(t, r, time.Hour, true)
	check(t, start(t, bearer).Ready(t.Context()))
	r.Revoked.Store(true)
	wantError(t, start(t, bearer).Ready(t.Context()), wire.Unauthenticated, wire.No, bearer)
	if n := r.Count(wire.MethodRenew); n != 1 {
		t.Errorf("%d renewals, want 1", n)
	}
}

func TestRefusalReachesAWaitingCallAndIsNotFinal(t *testing.T) {
	t.Parallel()
	r := uplinktest.New(t, 2)
	r.Revoked.Store(true)
	r.Hubs[1].Freeze()
	dir := r.Credentials("a")
	link := start(t, dir, r.Hubs...)
	wantError(t, call(t.Context(), link, "echo"), wire.Unauthenticated, wire.No, dir, "revoked")
	r.Revoked.Store(false)
	uplinktest.Eventually(t, "the link is up", func() bool { return link.Ready(t.Context()) == nil })
}

func TestForeignHubIsNamedOrPassedOver(t *testing.T) {
	t.Parallel()
	home, foreign := uplinktest.New(t, 1), uplinktest.New(t, 1)
	dir := home.Credentials("a")
	wantError(t, call(t.Context(), start(t, dir, foreign.Hubs[0]), "echo"), wire.Unauthenticated, wire.No, filepath.Join(dir, "ca.pem"))
	check(t, start(t, dir, foreign.Hubs[0], home.Hubs[0]).Ready(t.Context()))
}
