package registry_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
	"pgregory.net/rapid"
)

// log applies commands to a store as Raft would.
type log struct {
	*registry.Store
	index uint64
}

func newLog() *log { return &log{Store: registry.NewStore()} }

func (l *log) apply(t rapid.TB, command registry.Command) error {
	t.Helper()
	encoded, err := command.Encode()
	if err != nil {
		t.Fatal(err)
	}
	l.index++
	result, err := l.Apply(l.index, encoded)
	if err != nil {
		t.Fatal(err)
	}
	return registry.Outcome(result)
}

func (l *log) must(t rapid.TB, command registry.Command) {
	t.Helper()
	if err := l.apply(t, command); err != nil {
		t.Fatal(err)
	}
}

func definition(service, version, description, url string) *wire.Definition {
	d := &wire.Definition{Service: service, Version: version, Description: description, Capabilities: []wire.Capability{{Name: "op"}}}
	if url != "" {
		d.Transport = &wire.Transport{Type: "http", BaseURL: url}
	}
	return d
}

func register(d *wire.Definition, agent string) registry.Command {
	return registry.Command{Register: &registry.Register{Definition: d, Agent: agent}}
}

func TestNewestDefinitionWinsButAnAgentCannotReplaceAnOperators(t *testing.T) {
	l := newLog()
	stored := func() *registry.Version { return l.View().Service("s").Version("1") }
	l.must(t, register(definition("s", "1", "first", ""), "s"))
	l.must(t, register(definition("s", "1", "second", ""), "s"))
	if got := stored().Definition.Description; got != "second" {
		t.Fatalf("after an agent's second definition: %q", got)
	}
	l.must(t, register(definition("s", "1", "operator's", "http://a"), ""))
	l.must(t, register(definition("s", "1", "third", "http://b"), "s"))
	if got := stored(); got.Definition.Description != "operator's" || len(got.Endpoints) != 2 {
		t.Fatalf("the agent should only have added itself: %+v", got)
	}
	l.must(t, register(definition("s", "1", "third", "http://a"), "s"))
	if owner := stored().Endpoints[0].Owner; owner != "" {
		t.Fatalf("the agent took over the operator's endpoint as %q", owner)
	}
}

func TestAnAgentRemovesOnlyItsOwn(t *testing.T) {
	l := newLog()
	operators, agents := register(definition("s", "1", "", "http://a"), ""), register(definition("s", "1", "", "http://b"), "s")
	l.must(t, operators)
	l.must(t, agents)
	remove := func(instance string) error {
		return l.apply(t, registry.Command{Deregister: &registry.Deregister{
			Deregistration: wire.Deregistration{Service: "s", Instance: instance}, Agent: "s",
		}})
	}
	for _, instance := range []string{"", operators.Register.EndpointID()} {
		if err := remove(instance); !errors.Is(err, wire.PermissionDenied) {
			t.Errorf("removing %q: %v", instance, err)
		}
	}
	if err := remove(agents.Register.EndpointID()); err != nil {
		t.Fatal(err)
	}
	if l.View().ServiceOf(agents.Register.EndpointID()) != "" || l.View().ServiceOf(operators.Register.EndpointID()) != "s" {
		t.Fatal("the endpoint index does not follow the removal")
	}
}

func TestOtherRegionsHearOnlyOfWhatConcernsThem(t *testing.T) {
	l := newLog()
	l.must(t, register(definition("s", "1", "", ""), ""))
	heard := l.View().SummaryIndex
	private := definition("private", "1", "", "")
	private.Export = new(false)
	l.must(t, register(private, ""))
	l.must(t, register(definition("s", "1", "", "http://a"), ""))
	if view := l.View(); view.SummaryIndex != heard || view.Index != 3 {
		t.Fatalf("summary index %d, index %d; want %d and 3", view.SummaryIndex, view.Index, heard)
	}
}

func TestUnknownCommandsHalt(t *testing.T) {
	for _, command := range []string{`{"format":2,"enrol":{"name":"a"}}`, `{"format":1,"novelty":{}}`, `{"format":1,"enrol":{"name":"a","novelty":1}}`, `{"format":1}`} {
		if _, err := registry.NewStore().Apply(1, []byte(command)); err == nil {
			t.Errorf("%s was passed over", command)
		}
	}
}

func anyCommand(t *rapid.T) registry.Command {
	one := func(label string, of ...string) string { return rapid.SampledFrom(of).Draw(t, label) }
	d := definition(one("service", "a", "b", "库存"), one("version", "1", "1.10"), one("text", "x", "y"), one("url", "", "http://a", "http://b"))
	d.Capabilities[0].SharedID = one("shared", "", "p", "p.q")
	agent := one("agent", "", "a", "b")
	switch one("kind", "register", "register", "deregister", "identity", "identity", "identity", "announce") {
	case "register":
		return register(d, agent)
	case "deregister":
		what := wire.Deregistration{Service: d.Service, Version: one("of", "", d.Version), Instance: register(d, "").Register.EndpointID()}
		return registry.Command{Deregister: &registry.Deregister{Deregistration: what, Agent: agent}}
	case "identity":
		return anyIdentityCommand(t)
	default:
		return registry.Command{Announce: &registry.Announce{Hub: registry.Hub{Node: d.Description}, Epoch: 7}}
	}
}

// A replica that is restored from snapshots now and then stays equal to one that is not.
func TestReplicasAgreeAndViewsNeverChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		steady, restored := founded(t), founded(t)
		hashes := map[*registry.View]string{}
		for range rapid.IntRange(1, 60).Draw(t, "commands") {
			command, before := anyCommand(t), steady.View()
			hashes[before] = before.Hash()
			err := steady.apply(t, command)
			if other := restored.apply(t, command); (err == nil) != (other == nil) {
				t.Fatalf("outcomes differ: %v and %v", err, other)
			}
			if r := command.Register; r != nil && err == nil && (r.Changes(before) != (steady.View() != before) || r.Changes(steady.View())) {
				t.Fatal("Changes disagrees with what applying did")
			}
			if rapid.Bool().Draw(t, "restore") {
				var snapshot bytes.Buffer
				if err := errors.Join(restored.Snapshot()(&snapshot), restored.Restore(&snapshot)); err != nil {
					t.Fatal(err)
				}
			}
			if steady.View().Hash() != restored.View().Hash() {
				t.Fatal("the replicas differ")
			}
			checkSharedIDs(t, restored.View())
			checkIdentities(t, before, steady.View(), restored.View())
		}
		for view, hash := range hashes {
			if afresh := *view; afresh.Hash() != hash {
				t.Fatal("an earlier view has changed")
			}
		}
	})
}

func checkSharedIDs(t *rapid.T, view *registry.View) {
	for _, id := range []string{"p", "p.q"} {
		var want []*registry.Service
		for service := range view.Services("") {
			if slices.ContainsFunc(service.Versions, func(v *registry.Version) bool { return v.Definition.Capabilities[0].SharedID == id }) {
				want = append(want, service)
			}
		}
		if got := view.Declaring(id); !slices.Equal(got, want) {
			t.Fatalf("declaring %s: %v, want %v", id, got, want)
		}
	}
}

func TestCheckPointsAtTheFault(t *testing.T) {
	for pointer, spoil := range map[string]func(*wire.Definition){
		"/service":             func(d *wire.Definition) { d.Service = "a b" },
		"/version":             func(d *wire.Definition) { d.Version = "1\n" },
		"/acl/1":               func(d *wire.Definition) { d.ACL = []string{"a@*", "a@"} },
		"/capabilities":        func(d *wire.Definition) { d.Capabilities = nil },
		"/capabilities/1/name": func(d *wire.Definition) { d.Capabilities = append(d.Capabilities, wire.Capability{Name: "OP"}) },
		"/transport/type":      func(d *wire.Definition) { d.Transport.Type = "ftp" },
		"/transport/base_url":  func(d *wire.Definition) { d.Transport.BaseURL = "http://user:hunter2@a" },
	} {
		d := definition("s", "1", "", "http://a")
		spoil(d)
		if err := registry.Check(d); err == nil || wire.Classify(err).Pointer != pointer || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", pointer, err)
		}
	}
}
