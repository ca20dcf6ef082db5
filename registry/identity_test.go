package registry_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
	"pgregory.net/rapid"
)

func founded(t rapid.TB) *log {
	l := newLog()
	l.must(t, registry.Command{Announce: &registry.Announce{Hub: registry.Hub{Node: "x"}, Epoch: 7}})
	return l
}

func revoke(name string) registry.Command {
	return registry.Command{Revoke: &registry.Revoke{Name: name}}
}

func grant(request wire.GrantRequest) registry.Command {
	return registry.Command{Grant: &registry.Grant{GrantRequest: request}}
}

func heed(region, name string, generation uint64) registry.Command {
	return registry.Command{Heed: &registry.Heed{Region: region, Revocations: []registry.Revocation{{Name: name, Generation: generation}}}}
}

func anyIdentityCommand(t *rapid.T) registry.Command {
	one := func(label string, of ...string) string { return rapid.SampledFrom(of).Draw(t, label) }
	own, anyone, hash := one("own", "a", "b", registry.Founder), one("anyone", "a", "b", registry.Founder, "a@eu"), one("hash", "h1", "h2")
	now, generation := rapid.Int64Range(0, 9).Draw(t, "now"), rapid.Uint64Range(0, 3).Draw(t, "generation")
	grants := rapid.SampledFrom([]wire.Grants{{}, {Roles: []string{registry.RoleAdmin}}, {Provide: []string{"*"}}}).Draw(t, "grants")
	return rapid.SampledFrom([]registry.Command{
		{Enrol: &registry.Enrol{Name: own, Grants: grants, Generation: generation}},
		grant(wire.GrantRequest{Name: anyone, Grants: grants, Remove: rapid.Bool().Draw(t, "remove"), Unban: rapid.Bool().Draw(t, "unban")}),
		{AddInvite: &registry.AddInvite{Invite: registry.Invite{Hash: hash, Name: own, Grants: grants, By: anyone, Expires: now + 5}, Now: now}},
		{Join: &registry.Join{Hash: hash, Generation: generation, Now: now}},
		revoke(anyone),
		heed(one("region", "eu", "ap"), own, generation),
	}).Draw(t, "command")
}

// checkIdentities holds what must be true after every command, and of a replica restored from a snapshot.
func checkIdentities(t *rapid.T, before, after, restored *registry.View) {
	admins := 0
	for identity := range after.Identities("") {
		if identity.HasRole(registry.RoleAdmin) && !strings.Contains(identity.Name, "@") {
			admins++
		}
		if identity.Generation != after.Generation(identity.Name) || identity.Generation < before.Generation(identity.Name) {
			t.Fatalf("%+v is not of the generation in force", identity)
		}
		if identity.Count() > 0 && (identity.Revoked || identity.Generation != before.Generation(identity.Name)) {
			t.Fatalf("%+v kept grants through a revocation", identity)
		}
	}
	if admins == 0 {
		t.Fatal("the region has lost its last admin")
	}
	revoked := func(name string) bool { return after.Identity(name) != nil && after.Identity(name).Revoked }
	for service := range after.Services("") {
		for _, version := range service.Versions {
			if slices.ContainsFunc(version.Endpoints, func(e *registry.Endpoint) bool { return revoked(e.Owner) }) {
				t.Fatalf("%s has an endpoint of a revoked agent", service.Name)
			}
		}
	}
	for invite := range after.Invites() {
		if revoked(invite.By) || after.Generation(invite.Name) != before.Generation(invite.Name) {
			t.Fatalf("%+v outlived a revocation", invite)
		}
	}
	if before.Revocations("").Digest() != after.Revocations("").Digest() && after.SummaryIndex != after.Index {
		t.Fatal("other regions will not hear of the revocation")
	}
	for _, region := range []string{"", "eu", "ap"} {
		if after.Revocations(region).Digest() != restored.Revocations(region).Digest() {
			t.Fatalf("the revocations of %q differ between replicas", region)
		}
	}
	if restored.Banned(&wire.Caller{Name: "a", Region: "eu"}) != revoked("a@eu") {
		t.Fatal("the bans do not follow the identities")
	}
}

func TestAnInviteOpensOnceAndOnlyInTime(t *testing.T) {
	l := founded(t)
	l.must(t, registry.Command{AddInvite: &registry.AddInvite{Invite: registry.Invite{Hash: "h", Name: "a", Expires: 10}}})
	for i, attempt := range []struct {
		now  int64
		want error
	}{{10, wire.Unauthenticated}, {9, nil}, {9, wire.Unauthenticated}} {
		if err := l.apply(t, registry.Command{Join: &registry.Join{Hash: "h", Now: attempt.now}}); !errors.Is(err, attempt.want) {
			t.Fatalf("attempt %d: %v", i, err)
		}
	}
}

func TestCredentialsMadeBeforeARevocationAreNotHandedOut(t *testing.T) {
	l := founded(t)
	enrol := registry.Command{Enrol: &registry.Enrol{Name: "a", Generation: 1}}
	l.must(t, enrol)
	l.must(t, revoke("a"))
	if err := l.apply(t, enrol); !errors.Is(err, wire.Conflict) {
		t.Fatal(err)
	}
}

func TestARegionsWordCountsOnlyForItsOwnNames(t *testing.T) {
	home, abroad := founded(t), founded(t)
	home.must(t, registry.Command{Enrol: &registry.Enrol{Name: "a"}})
	home.must(t, revoke("a"))
	abroad.must(t, heed("eu", "a", 2))
	view := abroad.View()
	if view.Generation("a@eu") != 2 || view.Generation("a") != 1 || view.Generation("a@ap") != 1 {
		t.Fatal("the revocation hit the wrong name")
	}
	if view.Revocations("eu").Digest() != home.View().Revocations("").Digest() {
		t.Fatal("the regions know the same, but their digests differ")
	}
}

func TestWithdrawingAGrantRemovesOnlyTheEndpointsThatNeededIt(t *testing.T) {
	l := founded(t)
	l.must(t, registry.Command{Enrol: &registry.Enrol{Name: "a", Grants: wire.Grants{Provide: []string{"s*", "id"}}}})
	shared := definition("a", "2", "", "http://a")
	shared.Capabilities[0].SharedID = "id"
	kept, lost := register(definition("s", "1", "", "http://a"), "a"), register(shared, "a")
	l.must(t, kept)
	l.must(t, lost)
	if err := l.apply(t, grant(wire.GrantRequest{Name: "a", Grants: wire.Grants{Provide: []string{"s"}}, Remove: true})); !errors.Is(err, wire.InvalidPayload) {
		t.Fatalf("removing what a wider pattern still covers: %v", err)
	}
	l.must(t, grant(wire.GrantRequest{Name: "a", Grants: wire.Grants{Provide: []string{"id"}}, Remove: true}))
	if l.View().ServiceOf(kept.Register.EndpointID()) == "" || l.View().ServiceOf(lost.Register.EndpointID()) != "" {
		t.Fatal("the wrong endpoint was removed")
	}
}
