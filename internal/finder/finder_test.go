package finder

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/registry/search"
	"github.com/agent-reach/reach/transport/wire"
)

// rig is a registry with a running finder.
type rig struct {
	*testing.T
	*Finder
	store *registry.Store
}

func newRig(t *testing.T, endpoint http.Handler) *rig {
	r := &rig{T: t, store: registry.NewStore()}
	var embedder *Embedder
	if endpoint != nil {
		server := httptest.NewServer(endpoint)
		t.Cleanup(server.Close)
		keyFile := filepath.Join(t.TempDir(), "key")
		r.check(os.WriteFile(keyFile, []byte("\ufeffsesame\r\n"), 0o600))
		var err error
		embedder, err = NewEmbedder(server.URL+"/v1/", "tiny", keyFile, slog.New(slog.DiscardHandler))
		r.check(err)
		t.Cleanup(embedder.Close)
	}
	r.Finder = New(r.store.View, embedder)
	r.store.Observe(r.Notice)
	var running sync.WaitGroup
	running.Go(func() { r.Finder.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) apply(command registry.Command) {
	encoded, err := command.Encode()
	r.check(err)
	result, err := r.store.Apply(r.store.View().Index+1, encoded)
	r.check(err)
	r.check(registry.Outcome(result))
}

func (r *rig) register(service string, operations ...string) {
	definition := &wire.Definition{Service: service}
	for _, name := range operations {
		definition.Capabilities = append(definition.Capabilities, wire.Capability{Name: name})
	}
	r.check(registry.Check(definition))
	r.apply(registry.Command{Register: &registry.Register{Definition: definition}})
}

func (r *rig) best(text string) string {
	all := func(*registry.Service, *wire.Definition, *wire.Capability) bool { return true }
	matches, err := r.Search(r.Context(), search.Query{Text: text, Limit: 1, Visible: all})
	if r.check(err); len(matches) == 0 {
		return ""
	}
	return matches[0].Operation
}

func (r *rig) want(text, operation string) {
	r.Helper()
	if got := r.best(text); got != operation {
		r.Fatalf("%q finds %q, not %q", text, got, operation)
	}
}

func (r *rig) await(text, operation string) {
	r.Helper()
	for deadline := time.Now().Add(30 * time.Second); r.best(text) != operation && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	r.want(text, operation)
}

// model is an endpoint that knows two kinds of animal, takes three texts at once, and refuses "poison".
type model struct {
	mu       sync.Mutex
	embedded map[string]int
	// outages is how many requests for several texts fail first.
	outages int
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var request struct {
		Model string   `json:"model"`
		Input []string `json:"input"`
	}
	err := json.UnmarshalRead(r.Body, &request)
	switch {
	case err != nil || r.URL.Path != "/v1/embeddings" || request.Model != "tiny" || r.Header.Get("Authorization") != "Bearer sesame":
		w.WriteHeader(http.StatusUnauthorized)
	case len(request.Input) > 1 && m.outages > 0:
		m.outages--
		w.WriteHeader(http.StatusServiceUnavailable)
	case len(request.Input) > 3 || strings.Contains(strings.Join(request.Input, " "), "poison"):
		w.WriteHeader(http.StatusBadRequest)
	default:
		var items []string
		for i, text := range slices.Backward(request.Input) {
			m.embedded[text]++
			dog, cat := strings.Count(text, "dog")+strings.Count(text, "puppy"), strings.Count(text, "feline")+strings.Count(text, "kitten")
			items = append(items, fmt.Sprintf(`{"index":%d,"embedding":[%d,%d,0.1]}`, i, dog, cat))
		}
		fmt.Fprintf(w, `{"object":"list","data":[%s]}`, strings.Join(items, ","))
	}
}

func TestTheIndexFollowsTheRegistryOnceSearched(t *testing.T) {
	r := newRig(t, nil)
	if r.register("pets", "walk"); r.index != nil || r.stale != nil {
		t.Fatal("there is an index before any search")
	}
	r.want("walking", "walk")
	r.register("pets", "groom")
	r.want("grooming", "groom")
	r.want("walking", "")
	r.apply(registry.Command{Deregister: &registry.Deregister{Deregistration: wire.Deregistration{Service: "pets"}}})
	r.want("grooming", "")
}

func TestMeaningFindsWhatWordsCannot(t *testing.T) {
	m := &model{embedded: map[string]int{}, outages: 1}
	r := newRig(t, m)
	r.register("pets", "poison", "a", "b", "c", "walk_dog")
	r.await("puppy", "walk_dog")
	r.want("poison", "poison")
	r.register("pets", "walk_dog", "feed_feline")
	r.await("kitten", "feed_feline")
	r.want("puppy", "walk_dog")
	m.mu.Lock()
	defer m.mu.Unlock()
	for text, times := range m.embedded {
		if times > 1 && text != "ping" {
			t.Errorf("%q was embedded %d times", text, times)
		}
	}
}

func TestABadEndpointLeavesWords(t *testing.T) {
	for name, answer := range map[string]func(context.Context) string{
		"hanging":   func(ctx context.Context) string { <-ctx.Done(); return "" },
		"not JSON":  func(context.Context) string { return "<html>" },
		"too few":   func(context.Context) string { return `{"data":[]}` },
		"bad index": func(context.Context) string { return `{"data":[{"index":7,"embedding":[1]}]}` },
		"all zero":  func(context.Context) string { return `{"data":[{"embedding":[0,0]}]}` },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				if json.UnmarshalRead(request.Body, new(any)) == nil {
					fmt.Fprint(w, answer(request.Context()))
				}
			}))
			r.register("pets", "walk_dog")
			r.want("dog", "walk_dog")
			r.want("puppy", "")
		})
	}
}
