// Package identitytest makes real federations, hub keys and credentials for tests.
package identitytest

import (
	"testing"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/identity"
)

// Federation issues keys for one test. Any failure ends the test.
type Federation struct {
	t           testing.TB
	root        *identity.Federation
	authorities map[string]*identity.Authority
}

// New makes a federation of the given regions. Two federations never trust each other.
func New(t testing.TB, regions ...string) *Federation {
	t.Helper()
	root, err := identity.NewFederation()
	f := &Federation{t: t, root: root, authorities: map[string]*identity.Authority{}}
	f.check(err)
	for _, region := range regions {
		f.authorities[region], err = root.NewAuthority(region)
		f.check(err)
	}
	return f
}

// Authority returns a region's authority. Given a negative ttl, it issues
// certificates and tokens that have already expired.
func (f *Federation) Authority(region string) *identity.Authority {
	f.t.Helper()
	authority := f.authorities[region]
	if authority == nil {
		f.t.Fatalf("identitytest: region %q was not given to New", region)
	}
	return authority
}

// Rekey gives a region a new authority, for the hubs and agents that follow.
func (f *Federation) Rekey(region string) {
	f.t.Helper()
	next, err := f.root.Succeed(f.Authority(region))
	f.check(err)
	f.authorities[region] = next
}

// KeysDir writes the keys folder of a hub and returns its path.
func (f *Federation) KeysDir(region, node string) string {
	f.t.Helper()
	files, err := f.root.HubFiles(f.Authority(region), node, nil)
	f.check(err)
	dir := f.t.TempDir()
	_, err = files.Create(dir)
	f.check(err)
	return dir
}

// Keyring returns the keyring of a hub, valid for loopback addresses.
func (f *Federation) Keyring(region, node string) *identity.Keyring {
	f.t.Helper()
	keyring, err := identity.LoadKeyring(f.KeysDir(region, node))
	f.check(err)
	return keyring
}

// Credentials writes the credentials folder of an agent of generation 1 and returns its path.
func (f *Federation) Credentials(region, name string, hubs ...string) (dir string) {
	f.t.Helper()
	key, chain, token, err := f.Authority(region).Enrol(identity.Principal{Region: region, Name: name, Generation: 1})
	f.check(err)
	dir = f.t.TempDir()
	f.check(creds.Write(dir, creds.Bundle{RootsPEM: f.root.RootsPEM(), CertPEM: chain, KeyPEM: key, Token: token, Hubs: hubs}))
	return dir
}

func (f *Federation) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatalf("identitytest: %v", err)
	}
}
