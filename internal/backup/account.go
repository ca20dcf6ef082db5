package backup

import (
	"crypto/sha256"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/rulebook"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// account says what becomes of the running state when saved is restored, and the registry becomes next.
func account(running State, saved *opened, next *registry.View) wire.Restored {
	before, backup := running.Registry.View(), saved.Registry.View()
	restored := wire.Restored{
		Backup: saved.origin, Epoch: next.Epoch,
		Services: compare(services(before), services(next)),
		Rules:    compare(rules(running.Rules), rules(saved.Rules)),
		Secrets:  compare(running.Secrets.Sealed(), saved.Secrets.Sealed()),
		Grants:   compare(grants(before), grants(next)),
		Voided:   wire.Voided{Approvals: max(running.Approvals.Size(), saved.Approvals.Size())},
	}
	invites := map[string]bool{}
	for _, view := range []*registry.View{before, backup} {
		for invite := range view.Invites() {
			invites[invite.Hash] = true
		}
	}
	restored.Voided.Invites = len(invites)
	for now := range next.Identities("") {
		then := backup.Identity(now.Name)
		if then.Active() && (now.Revoked || now.Generation > then.Generation) {
			restored.StillRevoked = append(restored.StillRevoked, now.Name)
		}
		if now.Status().State == wire.IdentityActive && (!then.Active() || now.Generation > then.Generation) {
			restored.IssuedSince = append(restored.IssuedSince, now.Name)
		}
	}
	return restored
}

func compare[V comparable](before, after map[string]V) (d wire.Difference) {
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if value, kept := after[name]; !kept {
			d.Removed = append(d.Removed, name)
		} else if value != before[name] {
			d.Changed = append(d.Changed, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if _, known := before[name]; !known {
			d.Added = append(d.Added, name)
		}
	}
	return d
}

type digest [sha256.Size]byte

func digestOf(values ...any) digest {
	hash := sha256.New()
	_ = json.MarshalWrite(hash, values, json.Deterministic(true)) // All that is stored came from JSON.
	return digest(hash.Sum(nil))
}

func services(view *registry.View) map[string]digest {
	digests := map[string]digest{}
	for service := range view.Services("") {
		parts := []any{service.Shift}
		for _, version := range service.Versions {
			parts = append(parts, version.Digest, version.Endpoints)
		}
		digests[service.Name] = digestOf(parts...)
	}
	return digests
}

func rules(book *rulebook.Book) map[string]digest {
	digests := map[string]digest{}
	for _, set := range book.InForce() {
		digests[set.Name] = digestOf(set)
	}
	return digests
}

// grants leaves out those who have only what every identity starts with.
func grants(view *registry.View) map[string]digest {
	digests, plain := map[string]digest{}, digestOf(wire.Grants{Roles: []string{registry.RoleAgent}})
	for identity := range view.Identities("") {
		if d := digestOf(identity.Grants); identity.Count() > 0 && d != plain {
			digests[identity.Name] = d
		}
	}
	return digests
}
