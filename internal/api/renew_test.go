package api

import (
	"crypto/tls"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/agent-reach/reach/cluster"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/identitytest"
	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

func TestRenewalWithoutALeaderEndsAfterADay(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	f := identitytest.New(t, "us")
	keys := f.Keyring("us", "us-1")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	node, err := cluster.Start(cluster.Config{
		ID: "us-1", Dir: t.TempDir(), Listener: listener, Members: []cluster.Member{{ID: "us-1", Address: listener.Addr().String()}},
		ServerTLS: keys.HubServerTLS("us"), ClientTLS: func(node string) *tls.Config { return keys.HubClientTLS("us", node) },
	})
	check(err)
	<-node.Ready()
	check(node.Close()) // It has had a leader, and never will again.

	ann := identity.Principal{Region: "us", Name: "ann", Generation: 1}
	key, _, err := pki.NewKey()
	check(err)
	certificate, err := f.Authority("us").IssueCertificate(ann, key.Public(), 0)
	check(err)
	chain, err := pki.ParseCertificates(certificate)
	check(err)

	s := &Server{Parts: Parts{Region: "us", Node: "us-1", Keys: keys, Cluster: node, View: registry.NewStore().View}}
	issued, err := s.renewAtHome(ann, chain, false, time.Now().Add(23*time.Hour))
	check(err)
	_, err = keys.Authenticate(chain, issued.Token, time.Now())
	check(err)
	issued, err = s.renewAtHome(ann, chain, false, time.Now().Add(25*time.Hour))
	if !errors.Is(err, wire.NoQuorum) || !wire.IsDeclined(err) || issued.Token != "" {
		t.Fatalf("after more than a day: %v", err)
	}
}
