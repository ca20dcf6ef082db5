package identity

import (
	"errors"
	"testing"
	"time"

	"github.com/agent-reach/reach/internal/identity/pki"
)

func TestAMemoHoldsOnlyForItsTokenItsTimeAndItsRoots(t *testing.T) {
	f, authority, keyring := start(t)
	_, chainPEM, token, err := authority.Enrol(Principal{Region: "us", Name: "agent"})
	check(t, err)
	_, _, another, err := authority.Enrol(Principal{Region: "us", Name: "other"})
	check(t, err)
	chain, err := pki.ParseCertificates(chainPEM)
	check(t, err)
	var memo Memo
	now := time.Now()
	expect := func(token string, at time.Time, want error) {
		t.Helper()
		if session, err := memo.Authenticate(keyring, chain, token, at); !errors.Is(err, want) || err == nil && session.Name != "agent" {
			t.Errorf("got %s and %v, want %v", session.Principal, err, want)
		}
	}
	expect(token, now, nil)
	expect(token, now, nil)
	expect("", now, ErrNoToken)
	expect(another, now, ErrTokenMismatch)
	expect(token, now.Add(2*time.Hour), ErrTokenExpired)

	f.root, err = newSigner(nil, f.root.subject, rootTTL)
	check(t, err)
	f.roots, err = pki.ParseRoots(pki.EncodeCertificates(f.root.cert))
	check(t, err)
	install(t, f, keyring.dir)
	check(t, keyring.Reload())
	expect(token, now, ErrTokenInvalid)
}
