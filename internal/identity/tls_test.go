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
