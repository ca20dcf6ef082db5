package registry_test

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

func TestARestoreLetsNobodyRevokedBackIn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		store, index := registry.NewStore(), uint64(0)
		apply := func(c registry.Command) {
			index++
			encoded, _ := c.Encode()
			if _, err := store.Apply(index, encoded); err != nil {
				t.Fatal(err)
			}
		}
		live := func() *registry.View {
			for range rapid.IntRange(0, 12).Draw(t, "steps") {
				name := rapid.SampledFrom([]string{"ann", "bob"}).Draw(t, "name")
				apply(rapid.SampledFrom([]registry.Command{
					{Enrol: &registry.Enrol{Name: name, Grants: wire.Grants{Provide: []string{"stock"}}}},
					{Revoke: &registry.Revoke{Name: name}},
					{Revoke: &registry.Revoke{Name: name + "@eu"}},
					{Heed: &registry.Heed{Region: "eu", Revocations: []registry.Revocation{{Name: name, Generation: index + 1}}}},
				}).Draw(t, "command"))
			}
			return store.View()
		}
		apply(registry.Command{Announce: &registry.Announce{Hub: registry.Hub{Node: "us-1"}, Epoch: 50}})
		saved, running := live(), live()

		next, refusal := running.Restored(saved, index+1, registry.Recall{Epoch: 1}, registry.Holder{Name: registry.Founder, Generation: 1})
		if refusal != nil || next.Epoch <= running.Epoch {
			t.Fatal(refusal, next)
		}
		for _, name := range []string{"ann", "bob", "ann@eu", "bob@eu"} {
			now, then := next.Identity(name), saved.Identity(name)
			if next.Generation(name) != running.Generation(name) || now.Active() != running.Identity(name).Active() {
				t.Fatalf("%s was %+v, and is %+v", name, running.Identity(name), now)
			}
			if granted := then.MayProvide("stock") && then.Generation == next.Generation(name); now.MayProvide("stock") != granted {
				t.Fatalf("%s is %+v in the backup, and now %+v", name, then, now)
			}
		}
		store.Replace(next)
		var snapshot bytes.Buffer
		again := registry.NewStore()
		if store.Snapshot()(&snapshot) != nil || again.Restore(&snapshot) != nil || again.View().Hash() != next.Hash() ||
			again.View().Revocations("").Digest() != next.Revocations("").Digest() {
			t.Fatal("a hub that gets the restore in a snapshot would differ")
		}
	})
}
