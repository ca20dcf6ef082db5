package e2e

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

func loadCreds(t *testing.T, dir string) *creds.Credentials {
	t.Helper()
	credentials, err := creds.Load(dir)
	check(t, err)
	return credentials
}

func copyCreds(t *testing.T, dir string) string {
	t.Helper()
	copied := t.TempDir()
	check(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

// issueByCLI returns the credentials folder of a new identity of us.
func issueByCLI(t *testing.T, f *testbed.Federation, name string, flags ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), name)
	succeed(t, f.CLI(t.Context(), "", append([]string{"auth", "issue", name, "--out", dir, "--creds", f.AdminDir("us")}, flags...)...))
	return dir
}

func TestCARotatesUnderTraffic(t *testing.T) {
	f := private(t, testbed.Options{})
	run := func(args ...string) testbed.Output { return f.CLI(t.Context(), "", args...) }
	rotate := func(flags ...string) testbed.Output {
		return run(append([]string{"ca", "rotate", "--dir", f.Dir}, flags...)...)
	}
	acl := []string{"local@us", "visitor@eu"}
	provide(t, f, f.Hub("us-1"), reach.Definition{Service: "near", ACL: acl}, echo())
	provide(t, f, f.Hub("eu-1"), reach.Definition{Service: "far", ACL: acl}, echo())
	local, visitor := issue(t, f, "us", "local", wire.Grants{}), issue(t, f, "eu", "visitor", wire.Grants{})
	offline, bearer := issue(t, f, "us", "offline", wire.Grants{}), issueByCLI(t, f, "bearer", "--bearer")
	stale, oldRoot := copyCreds(t, local), loadCreds(t, local).Roots()[0]
	calls := &traffic{t: t}
	for _, dir := range []string{local, visitor} {
		client := connect(t, f, dir, f.Hub("us-2"))
		for _, service := range []string{"near", "far"} {
			check(t, f.WaitForService(t.Context(), dir, service))
			calls.add(client, service)
		}
	}
	bearerClient := connect(t, f, bearer, f.Hub("us-1"))
	fail(t, rotate("--finish"), "no rotation is under way")

	down := f.Hub("us-3")
	check(t, down.Stop(t.Context()))
	calls.flow()
	wantText(t, succeed(t, rotate()), "us-3", "Still on the old root: bearer@us, offline@us\n")
	calls.flow()
	fail(t, rotate("--finish", "--force"), "hub us-3 does not answer")
	fail(t, run("init", "--dir", f.Dir, "--add", "--local", "ap"), "being rotated")
	check(t, f.Restart(t.Context(), down))
	succeed(t, run("auth", "status", "--creds", offline, "--hub", down.API))
	succeed(t, run("auth", "status", "--creds", bearer))
	fail(t, rotate("--finish"), "would lock out bearer@us;")
	wantNoAuthorityKeyIn(t, filepath.Join(filepath.Dir(down.Config), "data"), filepath.Join(f.Dir, "ca/next/regions/us/authority-key.pem"))

	wantText(t, succeed(t, rotate("--finish", "--force")), "issued anew: bearer@us")
	calls.flow()
	if err := bearerClient.Request(t.Context(), wire.MethodHello, nil, nil); err == nil {
		t.Error("a bearer of the old root is still connected")
	}
	fail(t, run("auth", "status", "--creds", stale), "ca.pem", "reach ca rotate")
	old, current := newRawClient(t, stale), newRawClient(t, local)
	old.tls.RootCAs = current.tls.RootCAs
	wantError(t, old.rpc(down.API, request(wire.MethodHello, "{}")), 401, "unauthenticated", "no")

	// A restart replays the whole rotation, and shakes hands under the new root.
	check(t, down.Stop(t.Context()))
	check(t, f.Restart(t.Context(), down))
	calls.flow()
	succeed(t, run("init", "--dir", f.Dir, "--add", "--local", "ap"))
	for _, dir := range []string{f.AdminDir("us"), f.AdminDir("eu"), f.AdminDir("ap"), local, visitor, offline} {
		if dir != f.AdminDir("ap") {
			succeed(t, run("auth", "status", "--creds", dir, "--hub", down.API))
		}
		if roots := loadCreds(t, dir).Roots(); len(roots) != 1 || roots[0].Equal(oldRoot) {
			t.Errorf("%s still trusts the old root", dir)
		}
	}
}

func wantNoAuthorityKeyIn(t *testing.T, dir, keyFile string) {
	t.Helper()
	key, err := os.ReadFile(keyFile)
	check(t, err)
	secret := strings.Split(string(key), "\n")[2]
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), secret) {
			t.Errorf("%s holds an authority's key", entry.Name())
		}
		return err
	}))
}

func TestCredentialsRenewUnderTrafficWithoutQuorum(t *testing.T) {
	f := private(t, testbed.Options{Settings: "token_ttl: 2s"})
	provide(t, f, f.Hub("us-1"), reach.Definition{Service: "steady", ACL: []string{"brief@us"}}, echo())
	home, abroad, script := issueByCLI(t, f, "brief", "--ttl", "3s"), issueByCLI(t, f, "brief", "--ttl", "3s"), issueByCLI(t, f, "script")
	check(t, f.WaitForService(t.Context(), home, "steady"))
	calls := &traffic{t: t}
	calls.add(connect(t, f, home, f.Hub("us-1")), "steady")
	calls.add(connect(t, f, abroad, f.Hub("eu-1")), "steady")
	check(t, f.Hub("us-2").Stop(t.Context()))
	check(t, f.Hub("us-3").Stop(t.Context()))

	since := time.Now()
	for _, dir := range []string{home, abroad} {
		eventually(t, "two lifetimes", func() bool {
			c := loadCreds(t, dir)
			issued, expires := c.TokenLifetime()
			if token, cert := expires.Sub(issued), pki.Lifetime(c.Certificate()); token != 2*time.Second || cert != 3*time.Second {
				t.Fatalf("the token lasts %s and the certificate %s", token, cert)
			}
			return issued.After(since.Add(time.Second)) && c.Certificate().NotAfter.After(since.Add(4*time.Second))
		})
	}
	calls.flow()
	succeed(t, f.CLI(t.Context(), "", "auth", "status", "--creds", script, "--hub", f.Hub("eu-2").API))
	if issued, _ := loadCreds(t, script).TokenLifetime(); issued.Before(since) {
		t.Error("a short run did not renew its token")
	}
}

func keysOfUS(t *testing.T, f *testbed.Federation) *identity.Keyring {
	t.Helper()
	keys, err := identity.LoadKeyring(filepath.Join(f.Dir, "us-1", "keys"))
	check(t, err)
	return keys
}

func TestExpiredTokenEndsItsConnectionAndRenewsUnlessRevoked(t *testing.T) {
	f := shared(t)
	dir := issue(t, f, "us", "lapsed", wire.Grants{})
	age := func(ttl time.Duration) {
		token, _, err := keysOfUS(t, f).IssueToken(identity.Principal{Region: "us", Name: "lapsed", Generation: 1}, loadCreds(t, dir).Certificate().PublicKey, ttl)
		check(t, err)
		check(t, os.WriteFile(filepath.Join(dir, "token"), []byte(token), 0o600))
	}
	age(3*time.Second - identity.Skew)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	_, _, err := newRawClient(t, dir).dial(f.Hub("us-1").API).conn.Read(ctx)
	wantText(t, fmt.Sprint(err), "the token has expired")

	hubs := []*testbed.Hub{f.Hub("us-1"), f.Hub("eu-1")}
	for _, hub := range hubs {
		age(-48 * time.Hour)
		succeed(t, as(t, dir)("", "auth", "status", "--hub", hub.API))
	}
	borrowed := fmt.Sprintf(`{"certificate":%q}`, loadCreds(t, f.AdminDir("us")).ChainPEM())
	wantError(t, newRawClient(t, dir).rpc(hubs[0].API, request(wire.MethodRenew, borrowed)), 401, "unauthenticated", "no")

	succeed(t, as(t, f.AdminDir("us"))("", "auth", "revoke", "lapsed"))
	age(-48 * time.Hour)
	for _, hub := range hubs {
		fail(t, as(t, dir)("", "auth", "status", "--hub", hub.API), "revoked")
	}
}

func TestAuthStatusNamesWhatIsWrong(t *testing.T) {
	f := shared(t)
	dir := issue(t, f, "us", "inspected", wire.Grants{Roles: []string{"auditor"}, Provide: []string{"stock*"}})
	wantText(t, succeed(t, as(t, dir)("", "auth", "status")), "inspected@us", "days left", "by hub us-", "auditor", "stock*")
	metrics, err := f.Hub("us-1").Get(t.Context(), "/metrics")
	check(t, err)
	wantText(t, metrics, `reach_certificate_expiry_timestamp_seconds{certificate="hub"}`, `{certificate="authority"}`, `{certificate="root"}`)

	gone := httptest.NewServer(nil)
	gone.Close()
	unanswered := as(t, dir)("", "auth", "status", "--json", "--hub", gone.URL)
	fail(t, unanswered, "no hub could be reached")
	if report := parse[map[string]any](t, []byte(unanswered.Stdout)); report["name"] != "inspected" || report["accepted"] != false {
		t.Errorf("got %s", unanswered.Stdout)
	}

	rootless, expired := copyCreds(t, dir), copyCreds(t, dir)
	check(t, os.Remove(filepath.Join(rootless, "ca.pem")))
	chain, err := keysOfUS(t, f).IssueCertificate(identity.Principal{Region: "us", Name: "inspected", Generation: 1}, loadCreds(t, dir).Certificate().PublicKey, -time.Hour)
	check(t, err)
	check(t, os.WriteFile(filepath.Join(expired, "cert.pem"), chain, 0o600))
	for dir, causes := range map[string][]string{rootless: {"ca.pem", "does not exist"}, expired: {"cert.pem", "expired at"}} {
		fail(t, as(t, dir)("", "auth", "status"), causes...)
		fail(t, as(t, dir)("", "call", "any", "thing"), causes...)
		if _, err := reach.New(reach.Options{Creds: dir}); err == nil {
			t.Error("the SDK took broken credentials")
		} else {
			wantText(t, err.Error(), causes...)
		}
	}
}

func TestBearerConnectsThroughAProxyThatEndsTLS(t *testing.T) {
	f := shared(t)
	bearer, holder := issueByCLI(t, f, "proxied", "--bearer"), issueByCLI(t, f, "proxied-holder")
	toHub := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: f.Hub("us-1").API})
	toHub.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: newRawClient(t, holder).tls.RootCAs}}
	proxy := httptest.NewTLSServer(toHub)
	t.Cleanup(proxy.Close)
	through := func(dir, address string) testbed.Output { return as(t, dir)("", "auth", "status", "--hub", address) }

	fail(t, through(bearer, proxy.URL), "ca.pem", "unknown authority")
	for _, dir := range []string{bearer, holder} {
		roots := pki.EncodeCertificates(append(loadCreds(t, dir).Roots(), proxy.Certificate())...)
		check(t, os.WriteFile(filepath.Join(dir, "ca.pem"), roots, 0o600))
	}
	wantText(t, succeed(t, through(bearer, proxy.URL)), "by hub us-1")
	fail(t, through(bearer, strings.Replace(proxy.URL, "127.0.0.1", "localhost", 1)), "not localhost")
	fail(t, through(holder, proxy.URL), "only a bearer")
	succeed(t, through(holder, f.Hub("us-1").API))
}

func TestPublicCertificateIsChosenByNameAndReloaded(t *testing.T) {
	certFile, keyFile := filepath.Join(t.TempDir(), "public.pem"), filepath.Join(t.TempDir(), "public.key")
	renew := func() *x509.CertPool {
		key, keyPEM, err := pki.NewKey()
		check(t, err)
		template := &x509.Certificate{DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(time.Hour)}
		der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
		check(t, err)
		certPEM, pool := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), x509.NewCertPool()
		check(t, os.WriteFile(certFile, certPEM, 0o600))
		check(t, os.WriteFile(keyFile, keyPEM, 0o600))
		pool.AppendCertsFromPEM(certPEM)
		return pool
	}
	first := renew()
	f := private(t, testbed.Options{
		Regions: []string{"us"}, HubsPerRegion: 1, Settings: fmt.Sprintf("public_certificate: {cert_file: %q, key_file: %q}", certFile, keyFile),
	})
	hub := f.Hub("us-1").API
	byName := strings.Replace(hub, "127.0.0.1", "localhost", 1)
	shake := func(ctx context.Context, address string, roots *x509.CertPool) error {
		conn, err := (&tls.Dialer{Config: &tls.Config{RootCAs: roots}}).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	check(t, shake(t.Context(), byName, first))
	check(t, shake(t.Context(), hub, newRawClient(t, f.AdminDir("us")).tls.RootCAs))
	succeed(t, f.CLI(t.Context(), "", "auth", "status", "--creds", f.AdminDir("us"), "--hub", byName))
	second := renew()
	check(t, testbed.Until(t.Context(), func(ctx context.Context) error { return shake(ctx, byName, second) }))
}
