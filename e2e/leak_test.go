package e2e

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/federation/gossip"
	"github.com/agent-reach/reach/internal/hubconfig"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// leakMarker names a service. It is no secret, so the search must find it.
const leakMarker = "leak-marker-7c1e"

// haystack holds all that could leak, by the place where it was found.
type haystack struct {
	mu     sync.Mutex
	places map[string][]byte
}

func (h *haystack) add(place, content string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.places[place] = append(h.places[place], content...)
}

// find lists the places that hold needle, as it is or in base64 or hex.
func (h *haystack) find(needle string) (places []string) {
	inHex := hex.EncodeToString([]byte(needle))
	forms := []string{needle, inHex, strings.ToUpper(inHex)}
	// Wherever the needle stands in encoded text, one of these begins a group of three bytes.
	for skip := range 3 {
		groups := []byte(needle[skip : skip+(len(needle)-skip)/3*3])
		forms = append(forms, base64.StdEncoding.EncodeToString(groups), base64.URLEncoding.EncodeToString(groups))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for place, content := range h.places {
		if slices.ContainsFunc(forms, func(form string) bool { return bytes.Contains(content, []byte(form)) }) {
			places = append(places, place)
		}
	}
	return places
}

// leakRun is a federation under traffic, with the values that must not come out of it.
type leakRun struct {
	*testing.T
	haystack
	f      *testbed.Federation
	hidden map[string]string
}

func TestNoSecretOrTokenLeaks(t *testing.T) {
	f := debuggingFederation(t)
	r := &leakRun{T: t, f: f, haystack: haystack{places: map[string][]byte{}}, hidden: map[string]string{
		"secret": rand.Text(), "client secret": rand.Text(), "access token": rand.Text(), "refused secret": rand.Text(), "mistyped token": rand.Text(),
	}}
	r.registerTools()
	r.makeCalls()
	r.gatherFromHubs()
	r.gatherGossip()

	planted := map[string]func([]byte) string{
		"plain": func(b []byte) string { return string(b) }, "hex": hex.EncodeToString, "base64": base64.StdEncoding.EncodeToString,
	}
	for form, encode := range planted {
		check(t, os.WriteFile(filepath.Join(filepath.Dir(f.Hub("eu-2").Config), "data", form), []byte(encode([]byte("a planted-as-"+form+"."))), 0o600))
	}
	r.gatherFiles()

	for name, value := range r.hidden {
		if places := r.find(value); places != nil {
			t.Errorf("the %s is in %v", name, places)
		}
	}
	for form := range planted {
		if places := r.find("planted-as-" + form); len(places) != 1 {
			t.Errorf("the marker planted as %s was found in %v", form, places)
		}
	}
	wantText(t, strings.Join(r.find(leakMarker), " "), "replies", "commands", "metrics", "gossip", "us-1/data/raft", "us-1/data/audit", "eu-1/data/audit")
	wantText(t, strings.Join(r.find("DEBUG"), " "), "us-1/hub.log")
	wantText(t, strings.Join(r.find("secret.set"), " "), "/data/audit")
	wantText(t, strings.Join(r.find("[redacted]"), " "), "replies")
}

func debuggingFederation(t *testing.T) *testbed.Federation {
	f := private(t, testbed.Options{Binary: binary})
	for _, hub := range f.Hubs() {
		check(t, hub.Kill())
		config, err := os.ReadFile(hub.Config)
		check(t, err)
		check(t, os.WriteFile(hub.Config, bytes.Replace(config, []byte("log_level: info"), []byte("log_level: debug"), 1), 0o600))
	}
	check(t, f.Restart(t.Context(), f.Hubs()...))
	return f
}

func (r *leakRun) command(credsDir, stdin string, args ...string) testbed.Output {
	output := r.f.CLI(r.Context(), stdin, append(args, "--creds", credsDir)...)
	r.add("commands", output.Stdout+output.Stderr)
	return output
}

// quoteCredential answers with the status that the payload names, and the credential in every form.
func (r *leakRun) quoteCredential(w http.ResponseWriter, request *http.Request) {
	credential := request.Header.Get("Authorization")
	_, password, _ := request.BasicAuth()
	w.Header().Set("Content-Type", "application/json")
	if request.URL.Path == "/token" {
		fmt.Fprintf(w, `{"access_token":%q}`, r.hidden["access token"])
		return
	}
	request.Header.Del("Authorization")
	r.add("other headers sent upstream", fmt.Sprint(request.Header))
	status := http.StatusBadRequest
	_ = json.NewDecoder(request.Body).Decode(&status) // A token request has no number.
	w.Header().Set("Location", "http://tool.test/"+credential)
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"error":%q,"hex":"%x","base64":%q}`, credential+" "+password, credential, base64.StdEncoding.EncodeToString([]byte(credential)))
}

func (r *leakRun) registerTools() {
	tool, admin := newUpstream(r.T, nil, r.quoteCredential), r.f.AdminDir("us")
	oauth2 := "oauth2, client_id: hub, token_url: " + tool.URL
	for service, c := range map[string]struct{ mode, value string }{
		leakMarker: {"bearer", "secret"}, "basic": {"basic, username: hub", "secret"},
		"oauth": {oauth2 + "/token", "client secret"}, "oauth-refused": {oauth2 + "/refuse", "client secret"},
	} {
		succeed(r.T, r.command(admin, r.hidden[c.value], "secret", "set", service, "--service", service, "--host", tool.host(), "--from-file", "-", "--json"))
		definition := upstreamDefinition(service, tool.URL, "{secret_id: "+service+", mode: "+c.mode+"}", "local, visitor@eu")
		succeed(r.T, r.command(admin, definition+"samples: {}\nbreaker: {failures: 1000}\n", "registry", "register", "-f", "-"))
	}
	fail(r.T, r.command(admin, r.hidden["refused secret"], "secret", "set", "bad", "--service", "s", "--host", "*", "--from-file", "-"))
	provide(r.T, r.f, r.f.Hub("eu-2"), reach.Definition{Service: "connected", ACL: []string{"local@us", "visitor"}}, echo())
}

func (r *leakRun) makeCalls() {
	local, visitor := issue(r.T, r.f, "us", "local", wire.Grants{}), issue(r.T, r.f, "eu", "visitor", wire.Grants{})
	for _, service := range []string{leakMarker, "basic", "oauth", "oauth-refused", "connected"} {
		check(r.T, r.f.WaitForService(r.Context(), local, service))
	}
	ask := func(client *rawClient, hub, body string) message {
		_, answer := client.post(r.f.Hub(hub).API, "/rpc", body)
		r.add("replies", string(answer))
		return parse[message](r.T, answer)
	}
	// Each identity calls at home and as a visitor, so calls also cross regions both ways.
	for _, dir := range []string{local, visitor} {
		client := newRawClient(r.T, dir)
		for _, hub := range []string{"us-1", "eu-1"} {
			wantResponse(r.T, ask(client, hub, invokeEcho("connected", "1")), "1")
			wantError(r.T, ask(client, hub, invokeEcho("oauth-refused", "200")), 403, "permission_denied", "no")
			for _, service := range []string{leakMarker, "basic", "oauth"} {
				wantText(r.T, string(ask(client, hub, invokeEcho(service, "200")).Result.Response), "[redacted]")
				for status, reason := range map[string]string{"302": "agent_error", "401": "agent_error", "500": "all_agents_failed"} {
					answer := ask(client, hub, invokeEcho(service, status))
					wantText(r.T, fmt.Sprintf("%+v", answer.Error), reason, "[redacted]")
				}
				ask(client, hub, request(wire.MethodGet, fmt.Sprintf(`{"service":%q}`, service)))
			}
			refused := fmt.Sprintf(`{"id":"k","service":"s","host":"tool.test","value":%q}`, r.hidden["refused secret"])
			wantError(r.T, ask(client, hub, request(wire.MethodSecretSet, refused)), 403, "permission_denied", "no")
		}
	}
	// A real token with another's certificate, and one that is no token.
	confused := newRawClient(r.T, local)
	for _, confused.token = range []string{newRawClient(r.T, visitor).token, r.hidden["mistyped token"]} {
		wantError(r.T, ask(confused, "us-1", invokeEcho(leakMarker, "200")), 401, "unauthenticated", "no")
	}
	wantError(r.T, ask(newRawClient(r.T, r.f.AdminDir("us")), "us-1", invokeEcho(leakMarker, "200")), 403, "permission_denied", "no")

	for _, dir := range []string{local, visitor, r.f.CredsDir("eu", "connected"), r.f.AdminDir("us"), r.f.AdminDir("eu")} {
		token := newRawClient(r.T, dir).token
		r.hidden["token in "+dir] = token[strings.LastIndexByte(token, '.')+1:] // The signature is what makes it secret.
	}
}

func (r *leakRun) gatherFromHubs() {
	for _, args := range [][]string{
		{"secret", "list"}, {"registry", "list"}, {"cluster", "status"}, {"federation", "status"},
		{"auth", "status"}, {"audit", "export"},
	} {
		succeed(r.T, r.command(r.f.AdminDir("us"), "", append(args, "--json")...))
	}
	for _, hub := range r.f.Hubs() {
		metrics, err := hub.Get(r.Context(), "/metrics")
		check(r.T, err)
		r.add("metrics", metrics)
	}
}

// gatherGossip joins the gossip, to be given the signed summaries that the hubs hold.
func (r *leakRun) gatherGossip() {
	config, err := hubconfig.Load(r.f.Hub("eu-1").Config)
	check(r.T, err)
	keys, err := identity.LoadKeyring(config.KeysDir)
	check(r.T, err)
	node, err := gossip.Start(gossip.Config{
		Node: "observer", Region: "observer", Federation: keys.Federation(), Key: keys.GossipKey(), Signer: keys,
		Listen: "127.0.0.1:0", Seeds: []string{config.Gossip.Advertise}, Logger: slog.New(slog.DiscardHandler),
		OnChange: func(summary *gossip.Summary) { r.add("gossip", fmt.Sprintf("%+v", *summary)) },
	})
	check(r.T, err)
	defer node.Close()
	eventually(r.T, "both regions' summaries", func() bool {
		return slices.Contains(r.find(leakMarker), "gossip") && slices.Contains(r.find("connected"), "gossip")
	})
}

// gatherFiles stops the hubs, so that all is flushed, and reads their folders: logs, audit, Raft and gossip.
func (r *leakRun) gatherFiles() {
	var stopping sync.WaitGroup
	for _, hub := range r.f.Hubs() {
		stopping.Go(func() {
			if err := hub.Stop(r.Context()); err != nil {
				r.Error(err)
			}
		})
	}
	stopping.Wait()
	for _, hub := range r.f.Hubs() {
		folder := os.DirFS(filepath.Dir(hub.Config))
		check(r.T, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := fs.ReadFile(folder, path)
			r.add(hub.Node+"/"+path, string(content))
			return err
		}))
	}
}
