package identitytest

import (
	"crypto/tls"
	"errors"
	"net"
	"testing"
)

// Handshake runs one TLS handshake over loopback. It returns what the server
// saw, and the errors of both sides.
func Handshake(t testing.TB, server, client *tls.Config) (tls.ConnectionState, error) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	dialled, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer dialled.Close()
	accepted, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer accepted.Close()

	clientErr := make(chan error, 1)
	go func() { clientErr <- tls.Client(dialled, client).HandshakeContext(t.Context()) }()
	conn := tls.Server(accepted, server)
	err = conn.HandshakeContext(t.Context())
	return conn.ConnectionState(), errors.Join(<-clientErr, err)
}
