package revocation_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"

	"github.com/agent-reach/reach/internal/revocation"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// region is a keeper of us, on a registry whose quorum can be taken away.
type region struct {
	*revocation.Keeper
	store    *registry.Store
	index    uint64
	noQuorum bool
}

func newRegion() *region {
	r := &region{store: registry.NewStore()}
	r.Keeper = revocation.New(revocation.Config{Region: "us", View: r.store.View, Apply: r.apply, Logger: slog.New(slog.DiscardHandler)})
	r.store.Observe(r.Follow)
	return r
}

func (r *region) apply(_ context.Context, command registry.Command) error {
	if r.noQuorum {
		return wire.NoQuorum
	}
	encoded, err := command.Encode()
	if err != nil {
		return err
	}
	r.index++
	result, err := r.store.Apply(r.index, encoded)
	return errors.Join(err, registry.Outcome(result))
}

func (r *region) enrolAndRevoke(t *testing.T, name string) {
	if err := errors.Join(
		r.apply(t.Context(), registry.Command{Enrol: &registry.Enrol{Name: name}}),
		r.apply(t.Context(), registry.Command{Revoke: &registry.Revoke{Name: name}}),
	); err != nil {
		t.Error(err)
	}
}

func TestNobodySlipsInWhileBeingRevoked(t *testing.T) {
	r := newRegion()
	for i := range 2000 {
		caller := &wire.Caller{Name: fmt.Sprint("a", i), Region: "us", Generation: 1}
		var revoking sync.WaitGroup
		revoking.Go(func() { r.enrolAndRevoke(t, caller.Name) })
		standing, refusal := r.Admit(t.Context(), caller)
		revoking.Wait()
		if refusal == nil && !errors.Is(context.Cause(standing), wire.Unauthenticated) {
			t.Fatalf("%s is still in", caller)
		}
	}
}

func TestWithoutQuorumARevocationHoldsAndIsStoredLater(t *testing.T) {
	r := newRegion()
	visitor := &wire.Caller{Name: "a", Region: "eu", Generation: 1}
	standing, _ := r.Admit(t.Context(), visitor)
	r.noQuorum = true
	if r.Hear(t.Context(), "eu", []registry.Revocation{{Name: "a", Generation: 2}}) || standing.Err() == nil || r.Check(visitor) == nil {
		t.Fatal("the revocation should be in force, and not stored")
	}
	for _, other := range []wire.Caller{{Name: "a", Region: "us", Generation: 1}, {Name: "a", Region: "ap", Generation: 1}, {Name: "a", Region: "eu", Generation: 2}} {
		if refusal := r.Check(&other); refusal != nil {
			t.Errorf("%+v: %v", other, refusal)
		}
	}
	r.noQuorum = false
	if !r.Hear(t.Context(), "eu", nil) || r.store.View().Generation("a@eu") != 2 {
		t.Fatal("the revocation was not stored once it could be")
	}
}

func TestANewHolderWhoArrivesBeforeTheNewsInheritsNothing(t *testing.T) {
	r := newRegion()
	request := wire.GrantRequest{Name: "a@eu", Grants: wire.Grants{Roles: []string{registry.RoleAdmin}}}
	if err := r.apply(t.Context(), registry.Command{Grant: &registry.Grant{GrantRequest: request}}); err != nil {
		t.Fatal(err)
	}
	successor := &wire.Caller{Name: "a", Region: "eu", Generation: 2}
	r.noQuorum = true
	if _, refusal := r.Admit(t.Context(), successor); refusal == nil {
		t.Fatal("it came in while the old grants stood")
	}
	r.noQuorum = false
	if _, refusal := r.Admit(t.Context(), successor); refusal != nil || r.store.View().Identity("a@eu") != nil {
		t.Fatalf("refusal %v, identity %+v", refusal, r.store.View().Identity("a@eu"))
	}
}

func TestPagesCarryEveryRevocation(t *testing.T) {
	home, abroad := newRegion(), newRegion()
	for i := range 1500 {
		home.enrolAndRevoke(t, fmt.Sprint("a", i))
	}
	first := home.Page(revocation.Query{})
	last := home.Page(revocation.Query{From: first.Next})
	abroad.Hear(t.Context(), "eu", append(first.Revocations, last.Revocations...))
	if first.Next == "" || last.Next != "" || abroad.store.View().Revocations("eu").Digest() != first.Digest {
		t.Fatal("two pages should hold them all")
	}
}
