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
	go func() {
		conn := tls.Client(dialled, client)
		err := conn.HandshakeContext(t.Context())
		if err == nil {
			_, _ = conn.Read(make([]byte, 1)) // This takes in a session ticket.
		}
		clientErr <- err
	}()
	conn := tls.Server(accepted, server)
	err = conn.HandshakeContext(t.Context())
	_ = accepted.(*net.TCPConn).CloseWrite() // That ends the client's read.
	return conn.ConnectionState(), errors.Join(<-clientErr, err)
}
