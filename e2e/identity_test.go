package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/invite"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// authAs returns a way to run `reach auth` with one identity.
func authAs(t *testing.T, f *testbed.Federation, credsDir string) func(args ...string) testbed.Output {
	return func(args ...string) testbed.Output {
		return f.CLI(t.Context(), "", append([]string{"auth"}, append(args, "--creds", credsDir)...)...)
	}
}

// certless is a client like curl with only ca.pem, and the token if there is one.
func certless(t *testing.T, credsDir string, withToken bool) *rawClient {
	roots, err := os.ReadFile(filepath.Join(credsDir, "ca.pem"))
	check(t, err)
	c := &rawClient{t: t, tls: &tls.Config{RootCAs: x509.NewCertPool()}}
	c.tls.RootCAs.AppendCertsFromPEM(roots)
	c.http = &http.Client{Transport: &http.Transport{TLSClientConfig: c.tls, DisableKeepAlives: true}, Timeout: patience}
	if withToken {
		token, err := os.ReadFile(filepath.Join(credsDir, "token"))
		check(t, err)
		c.token = strings.TrimSpace(string(token))
	}
	return c
}

func wantShutOut(t *testing.T, c *rawClient, why string, hubs ...*testbed.Hub) {
	t.Helper()
	for _, hub := range hubs {
		for _, path := range []string{"/rpc", "/route", "/auth"} {
			status, answer := c.post(hub.API, path, request(wire.MethodRenew, "{}"))
			if status != http.StatusUnauthorized || !strings.Contains(string(answer), why) {
				t.Fatalf("%s%s: %d %s", hub.Node, path, status, answer)
			}
		}
	}
}

// awaitCutOff waits for the hub to close a socket, and checks the reason it gave.
func awaitCutOff(t *testing.T, s *rawSocket, why string) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if _, _, err := s.conn.Read(ctx); err == nil || !strings.Contains(err.Error(), why) {
		t.Errorf("the socket should have been closed as %s: %v", why, err)
	}
}

// wantNowhereInHubs searches the logs and data of all hubs.
func wantNowhereInHubs(t *testing.T, f *testbed.Federation, secret string) {
	t.Helper()
	for _, hub := range f.Hubs() {
		check(t, filepath.WalkDir(filepath.Dir(hub.Config), func(path string, _ fs.DirEntry, _ error) error {
			if data, _ := os.ReadFile(path); strings.Contains(string(data), secret) {
				t.Errorf("%s holds a secret", path)
			}
			return nil
		}))
	}
}

func TestAnInviteEnrolsOneMachine(t *testing.T) {
	t.Parallel()
	f := shared(t)
	admin := authAs(t, f, f.AdminDir("us"))
	newCode := func(name string) string {
		return parse[struct{ Code string }](t, []byte(succeed(t, admin("invite", name, "--provide", "invited-*", "--json")))).Code
	}
	join := func(code, dir string, more ...string) testbed.Output {
		return f.CLI(t.Context(), code+"\r\n", append([]string{"auth", "join", "-", "--out", dir}, more...)...)
	}
	code := newCode("invitee")
	wantText(t, succeed(t, admin("list")), "invitee", "invited until")

	impostor := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another server was sent the code") }))
	defer impostor.Close()
	fail(t, join(code, t.TempDir(), "--hub", impostor.URL), "not a hub")
	fail(t, join(code[:len(code)-9], t.TempDir()), "cut short")
	fail(t, join(code, f.AdminDir("us")), "nothing was issued")

	var racing sync.WaitGroup
	winners := make(chan string, 3)
	for _, hub := range f.Hubs("us") {
		dir := t.TempDir()
		racing.Go(func() {
			if output := join(code, dir, "--hub", hub.API); output.Status == 0 {
				winners <- dir
			} else if !strings.Contains(output.Stderr, "has been used") {
				t.Error(output.Stderr)
			}
		})
	}
	if racing.Wait(); len(winners) != 1 {
		t.Fatalf("%d joins won", len(winners))
	}
	newRawClient(t, <-winners).dial(f.Hub("us-2").API).register("invited-tool", "nobody")

	voided := newCode("uninvited")
	succeed(t, admin("revoke", "uninvited"))
	fail(t, join(voided, t.TempDir()), "voided")

	stranger := certless(t, f.AdminDir("us"), false)
	for _, body := range []string{request(wire.MethodIdentities, "{}"), request(wire.MethodRenew, "{}"), invokeEcho("invited-tool", "1")} {
		_, answer := stranger.post(f.Hub("us-1").API, "/auth", body)
		wantError(t, parse[message](t, answer), 401, "unauthenticated", "no")
	}
	parsed, err := invite.Parse(code)
	check(t, err)
	wantNowhereInHubs(t, f, parsed.Secret)
}

func TestABearerTokenWorksAloneUntilRevoked(t *testing.T) {
	t.Parallel()
	f, dir := shared(t), t.TempDir()
	admin := authAs(t, f, f.AdminDir("us"))
	wantText(t, succeed(t, admin("issue", "bearer", "--bearer", "--ttl", "2h", "--out", dir)), "works alone")
	if files, _ := filepath.Glob(filepath.Join(dir, "*")); len(files) != 3 {
		t.Fatalf("want ca.pem, hubs.json and token: %v", files)
	}
	provide(t, f, f.Hub("us-1"), reach.Definition{Service: "for-bearer", ACL: []string{"bearer"}}, echo())
	check(t, f.WaitForService(t.Context(), dir, "for-bearer"))
	wantText(t, succeed(t, f.CLI(t.Context(), "", "call", "for-bearer", "echo", "41", "--creds", dir)), "41")
	curl := certless(t, dir, true)
	for _, node := range []string{"us-2", "eu-2"} { // From eu, a visitor's call goes back home.
		for _, from := range []string{"bearer", "bearer@us"} {
			wantResponse(t, curl.rpc(f.Hub(node).API, invokeEcho("for-bearer", "1", `"policy_hint":{"from":"`+from+`"}`)), "1")
		}
	}
	wantText(t, succeed(t, admin("issue", "bearer", "--provide", "more", "--out", t.TempDir())), "already", "--role agent --provide more")
	succeed(t, admin("revoke", "bearer"))
	wantShutOut(t, curl, "revoked", f.Hubs()...)
	wantNowhereInHubs(t, f, curl.token)
}

func TestGrantsTakeEffectOnWhatIsRegistered(t *testing.T) {
	t.Parallel()
	f := shared(t)
	eu, dir := authAs(t, f, f.AdminDir("eu")), issue(t, f, "us", "guest", wire.Grants{Roles: []string{"auditor"}})
	guest, hub := newRawClient(t, dir), f.Hub("eu-1").API
	wantText(t, succeed(t, authAs(t, f, dir)("list")), "guest")
	fail(t, authAs(t, f, dir)("list", "--hub", hub), "needs the role")
	fail(t, authAs(t, f, dir)("grant", "guest", "--role", "admin"), "needs the role")
	fail(t, eu("grant", "guest", "--role", "auditor"), "nobody holds")
	fail(t, eu("revoke", "guest@ue"), "no region")
	fail(t, eu("revoke", "admin"), "last admin")

	tool := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	defer tool.Close()
	definition := request(wire.MethodRegister,
		`{"service":"guest-url","acl":["guest@us"],"capabilities":[{"name":"echo"}],"transport":{"type":"http","base_url":"`+tool.URL+`"}}`)
	wantError(t, guest.rpc(hub, definition), 403, "permission_denied", "no")
	succeed(t, eu("grant", "guest@us", "--provide", "guest-*", "--endpoint", "127.0.0.1"))
	if refusal := guest.rpc(hub, definition).Error; refusal != nil {
		t.Fatal(refusal.Message)
	}
	_, err := connect(t, f, dir, f.Hub("eu-2")).Provide(t.Context(), reach.Definition{Service: "guest-ws", ACL: []string{"guest@us"}}, echo())
	check(t, err)
	await := func(service string, served bool) {
		t.Helper()
		eventually(t, service, func() bool { return (guest.rpc(hub, invokeEcho(service, "1")).Error == nil) == served })
	}
	await("guest-url", true)
	await("guest-ws", true)

	succeed(t, eu("grant", "guest@us", "--endpoint", "127.0.0.1", "--remove"))
	if guest.rpc(hub, invokeEcho("guest-url", "1")).Error == nil {
		t.Fatal("an endpoint was used after its host was withdrawn")
	}
	succeed(t, eu("grant", "guest@us", "--provide", "guest-*", "--remove"))
	await("guest-ws", false)
	succeed(t, eu("grant", "guest@us", "--provide", "guest-*"))
	await("guest-ws", true)

	socket := guest.dial(hub)
	wantText(t, succeed(t, eu("revoke", "guest@us")), "Banned")
	awaitCutOff(t, socket, "banned")
	wantShutOut(t, guest, "banned", f.Hubs("eu")...)
	wantError(t, guest.rpc(f.Hub("us-1").API, invokeEcho("guest-ws", "1")), 401, "unauthenticated", "no")
	fail(t, eu("grant", "guest@us", "--role", "auditor"), "--unban")
	succeed(t, eu("grant", "guest@us", "--unban"))
	guest.dial(hub)
}

func TestARevokedAgentIsOutEverywhere(t *testing.T) {
	t.Parallel()
	f := shared(t)
	dir := issue(t, f, "us", "leaked", wire.Grants{Provide: []string{"old-*"}})
	succeed(t, authAs(t, f, f.AdminDir("eu"))("grant", "leaked@us", "--role", "auditor"))
	running, cancelled := make(chan struct{}), make(chan struct{})
	provide(t, f, f.Hub("us-1"), reach.Definition{Service: "endless", ACL: []string{"leaked"}},
		reach.RawFunc("echo", func(ctx context.Context, _ reach.JSON) (reach.JSON, error) {
			close(running)
			<-ctx.Done()
			close(cancelled)
			return nil, ctx.Err()
		}))
	leaked, admin := newRawClient(t, dir), connect(t, f, f.AdminDir("us"))
	answers := make(chan message, 1)
	go func() {
		defer close(answers)
		answers <- leaked.rpc(f.Hub("us-2").API, invokeEcho("endless", "1"))
	}()
	select {
	case <-running:
	case answer := <-answers:
		t.Fatalf("the call ended early: %+v", answer.Error)
	}

	hubs, ended := f.Hubs(), make([]time.Time, len(f.Hubs()))
	var watching sync.WaitGroup
	for i, hub := range hubs {
		socket := leaked.dial(hub.API)
		watching.Go(func() {
			awaitCutOff(t, socket, "revoked")
			ended[i] = time.Now()
		})
	}
	start := time.Now()
	var revoked wire.Revoked
	err := admin.Request(t.Context(), wire.MethodRevoke, wire.RevokeRequest{Name: "leaked"}, &revoked)
	watching.Wait()
	if err != nil || strings.Join(revoked.Reached, " ") != "eu" || len(revoked.Unreached) > 0 {
		t.Fatalf("%+v, %v", revoked, err)
	}
	for i, hub := range hubs {
		t.Logf("%s ended the connection %v after the request", hub.Node, ended[i].Sub(start))
	}
	wantError(t, <-answers, 401, "unauthenticated", "unknown")
	<-cancelled
	wantShutOut(t, leaked, "revoked", hubs...)
	fail(t, authAs(t, f, dir)("list"), "revoked")

	successor := t.TempDir()
	wantText(t, succeed(t, authAs(t, f, f.AdminDir("us"))("issue", "leaked", "--out", successor)), "with --role agent.")
	fail(t, authAs(t, f, successor)("list", "--hub", f.Hub("eu-3").API), "needs the role")
	wantShutOut(t, leaked, "revoked", hubs...)
}

func TestRevocationsOutlastOutages(t *testing.T) {
	t.Parallel()
	f := private(t, testbed.Options{})
	admin, eu := authAs(t, f, f.AdminDir("us")), f.Hubs("eu")
	first, second := newRawClient(t, issue(t, f, "us", "first", wire.Grants{})), newRawClient(t, issue(t, f, "us", "second", wire.Grants{}))
	fail(t, admin("grant", "admin", "--role", "admin", "--remove"), "last admin")

	socket := first.dial(eu[0].API)
	check(t, eu[1].Kill())
	check(t, eu[2].Kill())
	succeed(t, admin("revoke", "first"))
	awaitCutOff(t, socket, "revoked")
	wantShutOut(t, first, "revoked", eu[0]) // It has no quorum.

	check(t, eu[0].Kill())
	wantText(t, succeed(t, admin("revoke", "second")), "Not reached: eu")
	check(t, f.Restart(t.Context(), eu...))
	start := time.Now()
	for _, hub := range eu {
		eventually(t, hub.Node+" to catch up", func() bool { return second.rpc(hub.API, request(wire.MethodHello, "{}")).Error != nil })
	}
	t.Logf("eu caught up %v after it was ready", time.Since(start))
	wantShutOut(t, first, "revoked", eu...)
	wantShutOut(t, second, "revoked", eu...)
}
