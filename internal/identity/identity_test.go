package identity_test

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/identitytest"
	"github.com/agent-reach/reach/internal/identity/pki"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey() crypto.PublicKey {
	key, _, err := pki.NewKey()
	return must(key, err).Public()
}

func chainOf(a *identity.Authority, p identity.Principal, key crypto.PublicKey, ttl time.Duration) []*x509.Certificate {
	return must(pki.ParseCertificates(must(a.IssueCertificate(p, key, ttl))))
}

func tokenOf(a *identity.Authority, p identity.Principal, key crypto.PublicKey, ttl time.Duration) string {
	token, _, err := a.IssueToken(p, key, ttl)
	return must(token, err)
}

func TestAuthenticate(t *testing.T) {
	federation := identitytest.New(t, "us", "eu")
	us, foreign := federation.Authority("us"), identitytest.New(t, "us").Authority("us")
	hub := federation.Keyring("eu", "eu-1")
	agent := identity.Principal{Region: "us", Name: "订单%2F?#", Generation: 3}
	older, other := agent, agent
	older.Generation, other.Name = 2, "other"
	key := newKey()
	chain, token := chainOf(us, agent, key, 0), tokenOf(us, agent, key, 0)
	parts, otherParts := strings.Split(token, "."), strings.Split(tokenOf(us, other, key, 0), ".")

	for _, c := range []struct {
		name  string
		chain []*x509.Certificate
		token string
		later time.Duration
		want  error
	}{
		{"certificate and token", chain, token, 0, nil},
		{"renewed certificate", chainOf(us, agent, key, 0), token, 0, nil},
		{"bearer", nil, tokenOf(us, agent, nil, 48*time.Hour), 47 * time.Hour, nil},
		{"slow clock", chain, token, -4 * time.Minute, nil},
		{"fast clock", chainOf(us, agent, key, time.Hour), token, 64 * time.Minute, nil},
		{"far too slow a clock", chain, token, -6 * time.Minute, identity.ErrTokenInvalid},
		{"expired token", chain, token, 66 * time.Minute, identity.ErrTokenExpired},
		{"expired token of another key", chainOf(us, agent, newKey(), 0), token, 2 * time.Hour, identity.ErrTokenMismatch},
		{"expired certificate", chain, token, identity.CertificateTTL + time.Hour, identity.ErrCertificateExpired},
		{"nothing", nil, "", 0, identity.ErrNoCertificate},
		{"no certificate", nil, token, 0, identity.ErrNoCertificate},
		{"no token", chain, "", 0, identity.ErrNoToken},
		{"another name", chainOf(us, other, key, 0), token, 0, identity.ErrTokenMismatch},
		{"another generation", chainOf(us, older, key, 0), token, 0, identity.ErrTokenMismatch},
		{"leaf alone", chainOf(us, agent, key, 0)[:1], token, 0, identity.ErrCertificateForeign},
		{"foreign certificate", chainOf(foreign, agent, key, 0), token, 0, identity.ErrCertificateForeign},
		{"foreign token", chain, tokenOf(foreign, agent, key, 0), 0, identity.ErrTokenInvalid},
		{"hub", chainOf(us, identity.Principal{Region: "us", Name: "us-1", Hub: true}, key, 0), token, 0, identity.ErrHubCertificate},
		{"edited token", chain, parts[0] + "." + otherParts[1] + "." + parts[2], 0, identity.ErrTokenInvalid},
		{"cut token", chain, token[:len(token)/2], 0, identity.ErrTokenInvalid},
	} {
		for _, pass := range []string{"first", "cached"} {
			session, err := hub.Authenticate(c.chain, c.token, time.Now().Add(c.later))
			if !errors.Is(err, c.want) || (err != nil && strings.Contains(err.Error(), parts[0][:20])) {
				t.Errorf("%s, %s: %v, want %v", c.name, pass, err, c.want)
			}
			usable := err == nil || errors.Is(err, identity.ErrTokenExpired)
			if (session.Principal == agent) != usable || (usable && session.Bearer != (c.chain == nil)) {
				t.Errorf("%s, %s: session of %+v with error %v", c.name, pass, session.Principal, err)
			}
		}
	}
	if visitor, err := hub.VerifyToken(token, time.Now()); err != nil || visitor.Principal != agent || visitor.Bearer {
		t.Errorf("visitor: %+v, %v", visitor.Principal, err)
	}
	if _, _, err := hub.IssueToken(agent, key, 0); err == nil {
		t.Error("eu issued a token for us")
	}
}

func TestLoadKeyringNamesTheFile(t *testing.T) {
	federation := identitytest.New(t, "us", "eu")
	foreign, sibling := identitytest.New(t, "us").KeysDir("us", "us-1"), federation.KeysDir("us", "us-2")
	from := func(dir, name string) []byte { return must(os.ReadFile(filepath.Join(dir, name))) }
	expired := must(federation.Authority("us").IssueCertificate(identity.Principal{Region: "us", Name: "us-1", Hub: true}, newKey(), -time.Hour))
	check := func(name string, content []byte, want string) {
		t.Helper()
		path := filepath.Join(federation.KeysDir("us", "us-1"), name)
		err := os.Remove(path)
		if content != nil {
			err = os.WriteFile(path, content, 0o600)
		}
		if _, err = identity.LoadKeyring(must(filepath.Dir(path), err)); err == nil || !strings.Contains(err.Error(), name) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", name, err, want)
		}
	}
	for _, file := range must(os.ReadDir(sibling)) {
		check(file.Name(), nil, "restore it")
		check(file.Name(), []byte("damaged"), "")
	}
	for _, name := range []string{"ca.pem", "cert.pem", "authority.pem"} {
		check(name, from(foreign, name), "not issued by this federation")
	}
	check("cert.pem", expired, "expired at")
	check("cert.pem", from(federation.Credentials("us", "agent"), "cert.pem"), "agent's certificate")
	check("cert.pem", from(federation.KeysDir("eu", "eu-1"), "cert.pem"), "is of region eu")
	check("key.pem", from(sibling, "key.pem"), "is not the key")
}

func TestSharedSecretsAndSignatures(t *testing.T) {
	federation := identitytest.New(t, "us", "eu")
	us1, us2, eu := federation.Keyring("us", "us-1"), federation.Keyring("us", "us-2"), federation.Keyring("eu", "eu-1")
	key := us1.Derive("a")
	if len(key) != 32 || !bytes.Equal(key, us2.Derive("a")) || bytes.Equal(key, us1.Derive("b")) || bytes.Equal(key, eu.Derive("a")) {
		t.Error("a derived key must depend on the region and the purpose, and on nothing else")
	}
	if !bytes.Equal(us1.GossipKey(), eu.GossipKey()) {
		t.Error("gossip keys differ")
	}
	body := []byte("summary")
	signature := must(us1.Sign(body))
	if region, err := eu.Verify(body, signature); region != "us" || err != nil {
		t.Errorf("signed by %q, %v", region, err)
	}
	for name, bad := range map[string][]byte{
		"other body": must(us1.Sign([]byte("other"))), "empty": nil, "cut": signature[:100],
		"foreign": must(identitytest.New(t, "us").Keyring("us", "us-1").Sign(body)),
	} {
		if _, err := eu.Verify(body, bad); !errors.Is(err, identity.ErrBadSignature) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestNames(t *testing.T) {
	for _, name := range []string{"checkout", "订单-服务", "Team_A.bot:1", strings.Repeat("名", 64)} {
		if err := identity.CheckName(name); err != nil {
			t.Error(err)
		}
	}
	for _, name := range []string{"", "..", "a@us", "a*", "a/b", "a b", "a\u3000b", "a\n", "a\u200bb", "\xff", strings.Repeat("a", 65)} {
		if identity.CheckName(name) == nil {
			t.Errorf("%q passed as a name", name)
		}
	}
	for label, valid := range map[string]bool{"eu-west-1": true, "a": true, "": false, "US": false, "-a": false, "a.b": false, "中国": false, "a\n": false} {
		if err := identity.CheckLabel(label); (err == nil) != valid {
			t.Errorf("label %q: %v", label, err)
		}
	}
}

func BenchmarkAuthenticateAgain(b *testing.B) {
	federation := identitytest.New(b, "us")
	hub, us := federation.Keyring("us", "us-1"), federation.Authority("us")
	agent, key, now := identity.Principal{Region: "us", Name: "agent"}, newKey(), time.Now()
	chain, token := chainOf(us, agent, key, 0), tokenOf(us, agent, key, 0)
	b.ReportAllocs()
	for b.Loop() {
		must(hub.Authenticate(chain, token, now))
	}
}
