package identity_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/identitytest"
)

func TestHubPortsAdmitOnlyTheExpectedHubs(t *testing.T) {
	federation := identitytest.New(t, "us", "eu")
	us1, us2, eu := federation.Keyring("us", "us-1"), federation.Keyring("us", "us-2"), federation.Keyring("eu", "eu-1")
	foreign := identitytest.New(t, "us").Keyring("us", "us-2")
	trusting := foreign.HubClientTLS("", "")
	trusting.VerifyConnection = nil
	for _, c := range []struct {
		name           string
		server, client *tls.Config
		peer           string
	}{
		{"sibling", us1.HubServerTLS("us"), us2.HubClientTLS("us", "us-1"), "us-2@us"},
		{"any region", us1.HubServerTLS(""), eu.HubClientTLS("us", ""), "eu-1@eu"},
		{"client of another region", us1.HubServerTLS("us"), eu.HubClientTLS("us", "us-1"), ""},
		{"server of another region", eu.HubServerTLS(""), us1.HubClientTLS("us", ""), ""},
		{"another node", us1.HubServerTLS(""), us2.HubClientTLS("us", "us-3"), ""},
		{"foreign server", foreign.APIServerTLS(), us1.HubClientTLS("us", "us-2"), ""},
		{"foreign client", us1.HubServerTLS(""), trusting, ""},
		{"agent", us1.HubServerTLS(""), must(creds.Load(federation.Credentials("us", "us-2"))).TLS(), ""},
	} {
		state, err := identitytest.Handshake(t, c.server, c.client)
		if (err == nil) != (c.peer != "") {
			t.Errorf("%s: %v", c.name, err)
		} else if err == nil && must(us1.PeerOf(state)).String() != c.peer {
			t.Errorf("%s: wrong peer", c.name)
		}
	}
}

func TestAPIPortServesOrdinaryClients(t *testing.T) {
	federation := identitytest.New(t, "us")
	hub, dir := federation.Keyring("us", "us-1"), federation.Credentials("us", "agent")
	token := must(creds.Load(dir)).Token()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(hub.RootsPEM())
	pairIn := func(dir string) []tls.Certificate {
		return []tls.Certificate{must(tls.LoadX509KeyPair(filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")))}
	}
	for _, c := range []struct {
		host  string
		pairs []tls.Certificate
		want  error
	}{
		{"localhost", pairIn(dir), nil},
		{"127.0.0.1", nil, identity.ErrNoCertificate},
		{"us-1", pairIn(identitytest.New(t, "us").Credentials("us", "agent")), identity.ErrCertificateForeign},
	} {
		for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
			client := &tls.Config{RootCAs: roots, ServerName: c.host, Certificates: c.pairs, MaxVersion: version, NextProtos: []string{"h2", "http/1.1"}}
			state := must(identitytest.Handshake(t, hub.APIServerTLS(), client))
			if _, err := hub.Authenticate(state.PeerCertificates, token, time.Now()); !errors.Is(err, c.want) || state.NegotiatedProtocol != "http/1.1" {
				t.Errorf("%s over %s: %v, want %v", c.host, state.NegotiatedProtocol, err, c.want)
			}
		}
	}
}

func TestSessionsResumeOnlyUnderTheSameAuthorityAndCertificate(t *testing.T) {
	federation := identitytest.New(t, "us", "eu")
	us1, us2, eu := federation.Keyring("us", "us-1"), federation.Keyring("us", "us-2"), federation.Keyring("eu", "eu-1")
	agent := must(creds.Load(federation.Credentials("us", "agent")))
	connect := func(when string, hub *identity.Keyring, resumes bool) {
		t.Helper()
		state := must(identitytest.Handshake(t, hub.APIServerTLS(), agent.ResumingTLS("")))
		if state.DidResume != resumes || state.CurveID != tls.SecP256r1MLKEM768 {
			t.Errorf("%s: resumed is %t, with %s", when, state.DidResume, state.CurveID)
		}
		if session := must(hub.Authenticate(state.PeerCertificates, agent.Token(), time.Now())); !session.Certificate.Equal(agent.Certificate()) {
			t.Errorf("%s: the hub saw an old certificate", when)
		}
	}
	connect("at first", us1, false)
	connect("on a sibling", us2, true)
	if _, err := identitytest.Handshake(t, identitytest.New(t, "us").Keyring("us", "us-1").APIServerTLS(), agent.ResumingTLS("")); !errors.Is(err, creds.ErrUntrustedHub) {
		t.Errorf("with a foreign hub: %v", err)
	}
	connect("abroad", eu, false)
	connect("home again", us1, false)

	principal, key := identity.Principal{Region: "us", Name: "agent", Generation: 1}, agent.Certificate().PublicKey
	update := func(with creds.Update) {
		if err := agent.Update(with); err != nil {
			t.Fatal(err)
		}
	}
	token, _, _ := us1.IssueToken(principal, key, 0)
	update(creds.Update{Token: token})
	connect("with a new token", us2, true)
	update(creds.Update{CertPEM: must(us1.IssueCertificate(principal, key, 0))})
	connect("with a new certificate", us1, false)
	federation.Rekey("us")
	connect("under a new authority", federation.Keyring("us", "us-1"), false)
}

func TestOnlyTheProcessThatMadeATLS12TicketOpensIt(t *testing.T) {
	federation := identitytest.New(t, "us")
	us1, us2 := federation.Keyring("us", "us-1").APIServerTLS(), federation.Keyring("us", "us-2").APIServerTLS()
	client := must(creds.Load(federation.Credentials("us", "agent"))).ResumingTLS("")
	client.MaxVersion = tls.VersionTLS12
	for i, hub := range []*tls.Config{us1, us1, us2} {
		if state := must(identitytest.Handshake(t, hub, client)); state.DidResume != (i == 1) {
			t.Errorf("handshake %d: resumed is %t", i, state.DidResume)
		}
	}
}
