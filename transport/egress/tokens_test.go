package egress_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

// login is a token endpoint behind pipes, so that its tests can run on a fake clock.
type login struct {
	*egress.Credentials
	secret           atomic.Value
	requests, status atomic.Int64
	conns            chan net.Conn
}

func (l *login) Accept() (net.Conn, error) {
	if conn, open := <-l.conns; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (l *login) Addr() net.Addr { return new(net.TCPAddr) }
func (l *login) Close() error   { close(l.conns); return nil }

func (l *login) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n, secret := l.requests.Add(1), l.secret.Load()
	select {
	case <-time.After(time.Second):
	case <-r.Context().Done():
	}
	w.Header().Set("Content-Type", "application/json")
	if status := int(l.status.Load()); status != 0 {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"error":"bad %s"}`, secret)
		return
	}
	fmt.Fprintf(w, `{"access_token":"token-%d","expires_in":100}`, n)
}

func newLogin(t *testing.T, allow func(string, int) bool) *login {
	l := &login{conns: make(chan net.Conn)}
	l.secret.Store("client-secret")
	server := &http.Server{Handler: l}
	go func() { _ = server.Serve(l) }()
	dialer := egress.Dialer{Allow: allow, Guard: egress.Guard{Dial: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		l.conns <- far
		return near, nil
	}}}
	auth := &wire.Auth{Mode: wire.AuthOAuth2, SecretID: "s", ClientID: "hub", TokenURL: "http://127.0.0.1/token"}
	var err error
	l.Credentials, err = egress.NewCredentials(&url.URL{Scheme: "http", Host: "tool.test"}, wire.Endpoint{Transport: new(wire.Transport), Auth: auth},
		func(string, egress.Use) (string, error) { return l.secret.Load().(string), nil }, dialer)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		l.Credentials.Close()
		synctest.Wait()
		server.Close()
		time.Sleep(time.Minute) // The handlers end.
	})
	return l
}

func (l *login) want(t *testing.T, token string) egress.Proof {
	t.Helper()
	proof, err := l.Proof(t.Context(), time.Time{})
	if err != nil || proof.Value != "Bearer "+token {
		t.Errorf("got %q, %v; want %s", proof.Value, err, token)
	}
	return proof
}

func TestTokensAreSharedRenewedAndDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLogin(t, nil)
		if _, err := l.Proof(t.Context(), time.Now().Add(time.Millisecond)); !errors.Is(err, wire.Timeout) {
			t.Errorf("an impatient call got %v", err)
		}
		var calls sync.WaitGroup
		for range 20 {
			calls.Go(func() { l.want(t, "token-1") })
		}
		calls.Wait()

		time.Sleep(80 * time.Second)
		first := l.want(t, "token-1") // It starts the renewal, and does not wait for it.
		time.Sleep(2 * time.Second)
		l.Rejected(first)
		l.Rejected(l.want(t, "token-2"))
		l.want(t, "token-3")

		l.secret.Store("another-secret")
		l.want(t, "token-4")
		time.Sleep(time.Hour)
		l.want(t, "token-5")

		l.status.Store(http.StatusInternalServerError)
		time.Sleep(80 * time.Second)
		l.want(t, "token-5")
		time.Sleep(5 * time.Second)
		l.want(t, "token-5") // A failed renewal leaves a good token in use.
	})
}

func TestFailedFetchesAreClassifiedAndPaced(t *testing.T) {
	for status, reason := range map[int64]wire.Reason{
		401: wire.PermissionDenied, 307: wire.PermissionDenied, 503: wire.AllAgentsFailed,
	} {
		synctest.Test(t, func(t *testing.T) {
			l := newLogin(t, nil)
			l.status.Store(status)
			for range 5 {
				_, err := l.Proof(t.Context(), time.Time{})
				if !errors.Is(err, reason) || wire.Classify(err).Executed != wire.No || strings.Contains(err.Error(), "client-secret") {
					t.Errorf("HTTP %d gave %v", status, err)
				}
			}
			// One fetch offers the secret in a header, and then in the form.
			if n := l.requests.Load(); n != 2 {
				t.Errorf("HTTP %d: %d requests arrived", status, n)
			}
		})
	}
}

func TestTokenURLPassesTheGuard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLogin(t, func(string, int) bool { return false })
		if _, err := l.Proof(t.Context(), time.Time{}); !errors.Is(err, wire.PermissionDenied) || l.requests.Load() != 0 {
			t.Errorf("got %v after %d requests", err, l.requests.Load())
		}
	})
}
