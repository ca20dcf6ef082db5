package e2e

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// watchedCatalog is what a client knows from a watch alone.
type watchedCatalog struct {
	t           *testing.T
	mu          sync.Mutex
	entries     map[string]wire.CatalogEntry // by service
	unreachable bool
	synced      bool
}

func watchCatalog(t *testing.T, client *reach.Client) *watchedCatalog {
	w := &watchedCatalog{t: t, entries: map[string]wire.CatalogEntry{}}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		if err := client.Stream(t.Context(), wire.MethodWatch, nil, nil, w.take); t.Context().Err() == nil {
			t.Errorf("the watch ended: %v", err)
		}
	})
	w.until("the first list", "", func(wire.CatalogEntry) bool { return w.synced })
	return w
}

func (w *watchedCatalog) take(data reach.JSON) {
	var event wire.CatalogEvent
	if err := json.Unmarshal(data, &event); err != nil {
		w.t.Error(err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, entry := range slices.Concat(event.Added, event.Changed) {
		w.entries[entry.Service] = entry
	}
	for _, key := range event.Removed {
		delete(w.entries, key.Service)
	}
	w.synced = w.synced || event.Synced
	w.unreachable = (w.unreachable || event.Unreachable != nil) && event.Reachable == nil
}

func (w *watchedCatalog) until(what, service string, holds func(wire.CatalogEntry) bool) (entry wire.CatalogEntry) {
	w.t.Helper()
	eventually(w.t, what, func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		entry = w.entries[service]
		return holds(entry)
	})
	return entry
}

func entryListed(e wire.CatalogEntry) bool { return e.Service != "" }
func entryGone(e wire.CatalogEntry) bool   { return e.Service == "" }

func TestWatchFollowsWhatTheCallerMaySee(t *testing.T) {
	f := shared(t)
	w := watchCatalog(t, connect(t, f, issue(t, f, "us", "watcher", wire.Grants{})))
	for _, region := range []string{"us", "eu"} {
		admin, name := connect(t, f, f.AdminDir(region)), "watched-"+region
		ask := func(method string, params any) { check(t, admin.Request(t.Context(), method, params, nil)) }
		definition := wire.Definition{Service: name, ACL: []string{"watcher@us"}, Capabilities: []wire.Capability{{Name: "echo"}}}
		ask(wire.MethodDefine, definition)
		first := w.until("an addition", name, entryListed)

		agent := provide(t, f, f.Hubs(region)[1], reach.Definition{Service: name}, echo())
		w.until("an instance", name, func(e wire.CatalogEntry) bool { return e.Online == 1 && e.Digest == first.Digest && e.Region == region })
		check(t, agent.Close())
		w.until("its leaving", name, func(e wire.CatalogEntry) bool { return entryListed(e) && e.Online == 0 })

		definition.Capabilities[0].Schema = reach.JSON(`{"type":"object"}`)
		ask(wire.MethodDefine, definition)
		w.until("a new digest", name, func(e wire.CatalogEntry) bool { return entryListed(e) && e.Digest != first.Digest })

		ask(wire.MethodPolicyApply, wire.RuleFile{Name: name, Source: "policy no { match { service " + name + " } action { effect deny } }"})
		w.until("a deny", name, entryGone)
		ask(wire.MethodGrant, wire.GrantRequest{Name: "watcher@us", Grants: wire.Grants{Roles: []string{"admin"}}})
		if region == "us" {
			w.until("a grant", name, entryListed)
		}
		ask(wire.MethodGrant, wire.GrantRequest{Name: "watcher@us", Grants: wire.Grants{Roles: []string{"admin"}}, Remove: true})
		w.until("its withdrawal", name, entryGone)
		ask(wire.MethodPolicyDelete, wire.RuleQuery{Name: name})
		w.until("the deny's end", name, entryListed)

		ask(wire.MethodDeregister, wire.Deregistration{Service: name})
		w.until("a removal", name, entryGone)
	}
}

func TestWatchTellsOfARegionsLossAndReturn(t *testing.T) {
	f := private(t, testbed.Options{HubsPerRegion: 1})
	definition := wire.Definition{Service: "far", Capabilities: []wire.Capability{{Name: "echo"}}}
	check(t, connect(t, f, f.AdminDir("eu")).Request(t.Context(), wire.MethodDefine, definition, nil))
	w := watchCatalog(t, connect(t, f, f.AdminDir("us")))
	w.until("the service", "far", entryListed)
	check(t, f.Hubs("eu")[0].Kill())
	w.until("the loss", "far", func(e wire.CatalogEntry) bool { return entryGone(e) && w.unreachable })
	check(t, f.Hubs("eu")[0].Start())
	w.until("the return", "far", func(e wire.CatalogEntry) bool { return entryListed(e) && !w.unreachable })
}

func TestWatchOverHTTPEndsWithItsIdentity(t *testing.T) {
	f := shared(t)
	identity, err := creds.Load(issue(t, f, "us", "sse-watcher", wire.Grants{}))
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+f.Hubs("us")[0].API+"/rpc",
		strings.NewReader(`{"jsonrpc":"2.0","id":7,"method":"reach.registry.watch"}`))
	check(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + identity.Token()}, "Accept": {"text/event-stream"}, "Content-Type": {"application/json"}}
	response, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: identity.TLS(), DisableKeepAlives: true}}).Do(request)
	check(t, err)
	defer response.Body.Close()
	events, line := bufio.NewReader(response.Body), ""
	for !strings.Contains(line, `"synced":true`) {
		line, err = events.ReadString('\n')
		check(t, err)
	}
	wantText(t, line, `"method":"reach.call.progress"`, `"id":7`)
	check(t, connect(t, f, f.AdminDir("us")).Request(ctx, wire.MethodRevoke, wire.RevokeRequest{Name: "sse-watcher"}, nil))
	rest, err := io.ReadAll(events)
	check(t, err)
	wantText(t, string(rest), "unauthenticated")
}
