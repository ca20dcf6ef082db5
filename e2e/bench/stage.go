package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/agent-reach/reach/e2e/testbed"
)

// stage is where one scenario runs. It owns all that its sides start.
type stage struct {
	// dir holds, among the rest, the [peerKeys].
	dir string
	// programs are paths, by name.
	programs map[string]string
	// hubs and tool are started by the first side that needs them.
	hubs *testbed.Federation
	tool *tool

	closers []func() error
}

// deployment is what one side has running, and how its clients are to join it.
type deployment struct {
	// servers are the processes whose CPU time counts as the server's; helpers count as the clients'.
	servers, helpers []int
	// hubs are those on the path of a call.
	hubs []*testbed.Hub
	// A side without a provider leaves that one empty.
	caller, provider job
	// batched says that each request holds all of a connection's calls in flight.
	batched bool
}

func newStage(programs map[string]string) (*stage, error) {
	certificate, key, err := testbed.SelfSigned()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "reach-bench-")
	if err != nil {
		return nil, err
	}
	s := &stage{dir: dir, programs: programs}
	s.onClose(func() error { return os.RemoveAll(dir) })
	certificateFile, keyFile := peerKeys(dir)
	if err := errors.Join(os.WriteFile(certificateFile, certificate, 0o600), os.WriteFile(keyFile, key, 0o600)); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *stage) onClose(closer func() error) { s.closers = append(s.closers, closer) }

func (s *stage) close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

// start runs a child until the stage closes.
func (s *stage) start(ctx context.Context, j job) (*child, error) {
	c, err := startChild(ctx, j)
	if err == nil {
		s.onClose(c.stop)
	}
	return c, err
}

// peerKeys are the files that the peers' servers and clients both use and trust.
func peerKeys(dir string) (certificate, key string) {
	return filepath.Join(dir, "peer.pem"), filepath.Join(dir, "peer.key")
}

// peerTLS is what a peer's client dials with.
func peerTLS(dir string) (*tls.Config, error) {
	pair, err := tls.LoadX509KeyPair(peerKeys(dir))
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AddCert(pair.Leaf)
	return &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: roots}, nil
}
