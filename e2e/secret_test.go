package e2e

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// upstream is a mock that counts its requests.
type upstream struct {
	*httptest.Server
	requests atomic.Int64
}

// newUpstream serves https if it is given TLS settings.
func newUpstream(t *testing.T, security *tls.Config, handler http.HandlerFunc) *upstream {
	u := new(upstream)
	u.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		u.requests.Add(1)
		handler(w, r)
	}))
	if u.TLS = security; security != nil {
		u.StartTLS()
	} else {
		u.Start()
	}
	t.Cleanup(u.Close)
	return u
}

func (u *upstream) host() string { return u.Listener.Addr().String() }

func (u *upstream) rootPEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: u.Certificate().Raw}))
}

// upstreamClientPEM returns a self-signed client certificate with its key.
func upstreamClientPEM(t *testing.T, name string) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})) +
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
}

// upstreamDefinition describes a service with the operation echo. transport may hold further keys after the URL.
func upstreamDefinition(service, transport, auth, caller string) string {
	return fmt.Sprintf("service: %s\ntransport: {base_url: %s}\nauth: %s\nacl: [%s]\ncapabilities: [{name: echo}]\n", service, transport, auth, caller)
}

// upstreamRig is an admin and a caller of the shared federation's region us.
type upstreamRig struct {
	t        *testing.T
	name     string
	caller   *rawClient
	services map[string]bool
}

func newUpstreamRig(t *testing.T, name string) *upstreamRig {
	r := &upstreamRig{t, name, newRawClient(t, issue(t, shared(t), "us", name, wire.Grants{})), map[string]bool{}}
	t.Cleanup(func() {
		for service := range r.services {
			r.deregister(service)
		}
	})
	return r
}

func (r *upstreamRig) admin(stdin string, args ...string) string {
	r.t.Helper()
	return succeed(r.t, as(r.t, shared(r.t).AdminDir("us"))(stdin, args...))
}

func (r *upstreamRig) set(id, service, host, value string, flags ...string) {
	r.t.Helper()
	r.admin(value, append([]string{"secret", "set", id, "--service", service, "--host", host, "--from-file", "-"}, flags...)...)
}

func (r *upstreamRig) register(credsDir, service, transport, auth string) {
	r.t.Helper()
	succeed(r.t, as(r.t, credsDir)(upstreamDefinition(service, transport, auth, r.name), "registry", "register", "-f", "-"))
	r.services[service] = true
}

func (r *upstreamRig) deregister(service string) {
	r.t.Helper()
	ctx, f := context.Background(), shared(r.t) // The test's context ends before its cleanup.
	admin, err := f.Connect(ctx, f.AdminDir("us"))
	check(r.t, err)
	defer admin.Close()
	check(r.t, admin.Request(ctx, wire.MethodDeregister, wire.Deregistration{Service: service}, nil))
}

func (r *upstreamRig) call(service string) message {
	return r.caller.rpc(shared(r.t).Hub("us-2").API, invokeEcho(service, "{}"))
}

func (r *upstreamRig) denied(service string, words ...string) {
	r.t.Helper()
	answer := r.call(service)
	wantError(r.t, answer, 403, "permission_denied", "no")
	wantText(r.t, answer.Error.Message, words...)
}

func TestUpstreamHeaderModes(t *testing.T) {
	r, admin := newUpstreamRig(t, "header-caller"), shared(t).AdminDir("us")
	var seen atomic.Value
	tool := newUpstream(t, nil, func(_ http.ResponseWriter, r *http.Request) {
		seen.Store(r.Header.Get("Authorization") + "|" + r.Header.Get("X-API-Key") + "|" + r.Header.Get("X-Token"))
	})
	r.register(admin, "keyed", tool.URL, "{mode: bearer, secret_id: keyed-key}")
	r.denied("keyed", "keyed-key is not set", "reach secret set keyed-key --service keyed")

	r.admin("", "secret", "set", "keyed-key", "--service", "keyed", "--host", "127.0.0.1", "--from-file", writeFile(t, "key.txt", "\uFEFFme:word\r\n"))
	for _, c := range [][2]string{
		{"none", "||"},
		{"{mode: header, secret_id: keyed-key}", "|me:word|"},
		{"{mode: HEADER, secret_id: keyed-key, header: X-Token}", "||me:word"},
		{"{mode: basic, secret_id: keyed-key}", "Basic bWU6d29yZA==||"},
		{"{mode: basic, secret_id: keyed-key, username: 7}", "Basic NzptZTp3b3Jk||"},
		{"{mode: Bearer, secret_id: keyed-key}", "Bearer me:word||"},
	} {
		r.register(admin, "keyed", tool.URL, c[0])
		if wantResponse(t, r.call("keyed"), "null"); seen.Load() != c[1] {
			t.Errorf("with auth %s the tool saw %q", c[0], seen.Load())
		}
	}
	r.set("keyed-key", "keyed", tool.host(), "second-value\n")
	if wantResponse(t, r.call("keyed"), "null"); seen.Load() != "Bearer second-value||" {
		t.Errorf("after a new value the tool saw %q", seen.Load())
	}
	wantText(t, r.admin("", "secret", "list"), "keyed-key", tool.host())

	r.set("keyed-key", "keyed", tool.host(), "two\nlines")
	r.denied("keyed", "keyed-key is not one line")
	r.admin("", "secret", "delete", "keyed-key")
	r.denied("keyed", "keyed-key is not set")
}

func TestUpstreamCertificates(t *testing.T) {
	r := newUpstreamRig(t, "tls-caller")
	tool := newUpstream(t, &tls.Config{ClientAuth: tls.RequireAnyClientCert}, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.TLS.PeerCertificates[0].Subject.CommonName)
	})
	r.register(shared(t).AdminDir("us"), "mutual", tool.URL+", ca_id: mutual-ca", "{mode: mtls, cert_id: mutual-client}")
	r.denied("mutual", "mutual-ca is not set")
	r.set("mutual-ca", "mutual", tool.URL, tool.rootPEM())
	r.set("mutual-client", "mutual", tool.URL, tool.rootPEM())
	r.denied("mutual", "mutual-client is not a PEM certificate with its unencrypted key")
	// The second call finds a pooled connection that was made with the first certificate.
	for _, name := range []string{"first", "second"} {
		r.set("mutual-client", "mutual", tool.URL, strings.ReplaceAll(upstreamClientPEM(t, name), "\n", "\r\n"))
		wantResponse(t, r.call("mutual"), `"`+name+`"`)
	}
	r.admin("", "secret", "delete", "mutual-client")
	r.denied("mutual", "mutual-client is not set")
}

func TestUpstreamOAuth2(t *testing.T) {
	r := newUpstreamRig(t, "oauth-caller")
	var issued, oldest atomic.Int64
	login := newUpstream(t, new(tls.Config), func(w http.ResponseWriter, r *http.Request) {
		if id, secret, _ := r.BasicAuth(); id != "hub" || secret != "crm-secret" || r.FormValue("scope") != "read write" || r.FormValue("audience") != "crm" {
			t.Errorf("the token endpoint got %s:%s and %v", id, secret, r.Form)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"access-%d","expires_in":3600}`, issued.Add(1))
	})
	tool := newUpstream(t, new(tls.Config), func(w http.ResponseWriter, r *http.Request) {
		var n int64
		if _, err := fmt.Sscanf(r.Header.Get("Authorization"), "Bearer access-%d", &n); err != nil || n < oldest.Load() {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, n)
	})
	r.set("crm-ca", "crm", "127.0.0.1", tool.rootPEM())
	r.set("crm-client", "crm", tool.host(), "crm-secret", "--token-host", login.host())
	agent := issue(t, shared(t), "us", "crm", wire.Grants{Endpoints: []string{"127.0.0.1"}})
	register := func(endpoint, tokens *upstream) {
		r.register(agent, "crm", endpoint.URL+", ca_id: crm-ca",
			"{mode: oauth2, secret_id: crm-client, client_id: hub, scopes: [read, write], audience: crm, token_url: "+tokens.URL+"/token}")
	}
	register(tool, login)
	wantResponse(t, r.call("crm"), "1")
	wantResponse(t, r.call("crm"), "1")
	oldest.Store(2)
	wantError(t, r.call("crm"), 424, "agent_error", "yes")
	wantResponse(t, r.call("crm"), "2")

	other := newUpstream(t, new(tls.Config), http.NotFound)
	register(tool, other)
	r.denied("crm", "crm-client is not bound to the host of auth.token_url", "--token-host")
	r.deregister("crm")
	register(other, login)
	r.denied("crm", "crm-client is not bound to this endpoint's host")
	if other.requests.Load() != 0 || issued.Load() != 2 {
		t.Errorf("%d requests went astray, and %d tokens were issued", other.requests.Load(), issued.Load())
	}
}

func TestSecretStaysWithItsServiceAndHost(t *testing.T) {
	r, admin := newUpstreamRig(t, "bound-caller"), shared(t).AdminDir("us")
	a, b := newUpstream(t, nil, http.NotFound), newUpstream(t, nil, http.NotFound)
	r.set("bound-key", "bound", a.host(), "bound-value")
	r.register(admin, "bound", b.URL, "{mode: bearer, secret_id: bound-key}")
	r.denied("bound", "bound-key is not bound to this endpoint's host")
	r.register(admin, "unbound", a.URL, "{mode: bearer, secret_id: bound-key}")
	r.denied("unbound", "bound-key is not set for this service")
	if n := a.requests.Load() + b.requests.Load(); n != 0 {
		t.Errorf("%d requests arrived", n)
	}
}

func TestSecretCommandsAndAuthRefuseBadInput(t *testing.T) {
	f := shared(t)
	admin, agent := as(t, f.AdminDir("us")), as(t, issue(t, f, "us", "no-admin", wire.Grants{}))
	set := func(id, host string) []string {
		return []string{"secret", "set", id, "--service", "s", "--host", host, "--from-file", "-"}
	}
	for _, args := range [][]string{set("id", "tool.test"), {"secret", "list"}, {"secret", "delete", "id"}} {
		fail(t, agent("value", args...), "needs the role admin")
	}
	fail(t, admin("\n", set("id", "tool.test")...), "standard input", "empty")
	fail(t, admin(strings.Repeat("k", 300<<10), set("id", "tool.test")...), "256 KiB")
	fail(t, admin("value", set("id", "*.test")...), "host", "no wildcard")
	fail(t, admin("value", set("an id", "tool.test")...), "the id of a secret")
	fail(t, admin("", "secret", "delete", "never-set"), "no secret never-set")

	for auth, cause := range map[string]string{
		"magic":                       "auth/mode: give one of",
		"bearer":                      "auth/secret_id: the mode bearer needs secret_id",
		"{mode: bearer, secretid: k}": `did you mean "secret_id"`,
		"{mode: mTLS, cert_id: c}":    "auth/cert_id: a client certificate needs an https endpoint",
		"{mode: none, secret_id: k}":  "auth/secret_id: the mode none does not use",
		"{mode: header, secret_id: k, header: Host}":                    "auth/header",
		"{mode: oauth2, secret_id: k, client_id: c, token_url: /token}": "auth/token_url",
	} {
		fail(t, admin(upstreamDefinition("refused", "http://tool.test", auth, "nobody"), "registry", "register", "-f", "-"), ":3:", cause)
	}
}

func TestDialGuardAsUsersMeetIt(t *testing.T) {
	f, r := shared(t), newUpstreamRig(t, "guard-caller")
	b := newUpstream(t, nil, http.NotFound)
	a := newUpstream(t, nil, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, b.URL, http.StatusTemporaryRedirect) })
	agent := issue(t, f, "us", "guarded", wire.Grants{Provide: []string{"guarded-*"}, Endpoints: []string{a.host()}})
	fail(t, as(t, agent)(upstreamDefinition("guarded", b.URL, "none", r.name), "registry", "register", "-f", "-"), "may not dial", "--endpoint")

	r.register(agent, "guarded", a.URL, "none")
	answer := r.call("guarded")
	wantError(t, answer, 424, "agent_error", "yes")
	wantText(t, answer.Error.Message, "not followed", "another origin")

	r.set("guarded-client", "guarded-oauth", "127.0.0.1", "guarded-secret")
	for tokens, cause := range map[*upstream]string{a: "HTTP 307", b: "not granted"} {
		r.register(agent, "guarded-oauth", a.URL, "{mode: oauth2, secret_id: guarded-client, client_id: hub, token_url: "+tokens.URL+"}")
		r.denied("guarded-oauth", "auth.token_url", cause)
	}
	if n := b.requests.Load(); n != 0 {
		t.Errorf("%d requests reached the host that is not granted", n)
	}

	r.register(f.AdminDir("us"), "own-port", "http://"+f.Hub("us-1").Metrics, "none")
	r.denied("own-port", "a hub's own port")
}
