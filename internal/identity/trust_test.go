package identity

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/agent-reach/reach/internal/atomicfile"
	"github.com/agent-reach/reach/internal/identity/pki"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// install founds region us and writes, or replaces, the keys of its hub in dir.
func install(t *testing.T, f *Federation, dir string) *Authority {
	t.Helper()
	authority, err := f.NewAuthority("us")
	check(t, err)
	files, err := f.HubFiles(authority, "us-1", nil)
	check(t, err)
	for name, data := range files {
		check(t, atomicfile.Write(filepath.Join(dir, name), data))
	}
	return authority
}

func start(t *testing.T) (*Federation, *Authority, *Keyring) {
	t.Helper()
	f, err := NewFederation()
	check(t, err)
	dir := t.TempDir()
	authority := install(t, f, dir)
	keyring, err := LoadKeyring(dir)
	check(t, err)
	return f, authority, keyring
}

func TestARegionCannotVouchForAnother(t *testing.T) {
	_, authority, keyring := start(t)
	authority.subject.Region = "eu"
	_, chainPEM, token, err := authority.Enrol(Principal{Region: "eu", Name: "admin"})
	check(t, err)
	chain, err := pki.ParseCertificates(chainPEM)
	check(t, err)
	if _, err := keyring.VerifyToken(token, time.Now()); !errors.Is(err, ErrTokenInvalid) {
		t.Errorf("token: %v", err)
	}
	if _, err := keyring.current.Load().leaf(chain, time.Now()); !errors.Is(err, ErrCertificateForeign) {
		t.Errorf("certificate: %v", err)
	}
}

func TestReloadFollowsTheRoots(t *testing.T) {
	f, authority, keyring := start(t)
	_, chainPEM, token, err := authority.Enrol(Principal{Region: "us", Name: "agent"})
	check(t, err)
	chain, err := pki.ParseCertificates(chainPEM)
	check(t, err)
	oldRoot := f.RootsPEM()
	f.root, err = newSigner(nil, f.root.subject, rootTTL)
	check(t, err)
	newRoot := pki.EncodeCertificates(f.root.cert)

	for _, step := range []struct {
		roots []byte
		want  error
	}{{slices.Concat(oldRoot, newRoot), nil}, {newRoot, ErrTokenInvalid}} {
		f.roots, err = pki.ParseRoots(step.roots)
		check(t, err)
		install(t, f, keyring.dir)
		check(t, keyring.Reload())
		if _, err := keyring.Authenticate(chain, token, time.Now()); !errors.Is(err, step.want) {
			t.Errorf("got %v, want %v", err, step.want)
		}
	}

	other, err := NewFederation()
	check(t, err)
	install(t, other, keyring.dir)
	if keyring.Reload() == nil || keyring.Federation() != f.roots.Federation() {
		t.Error("a reload moved the hub to another federation")
	}
}
