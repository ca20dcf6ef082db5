package creds_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/identitytest"
	"github.com/agent-reach/reach/internal/identity/pki"
)

var agent = identity.Principal{Region: "us", Name: "订单", Generation: 1}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(dir, name string) []byte { return must(os.ReadFile(filepath.Join(dir, name))) }

func renewal(f *identitytest.Federation, c *creds.Credentials, ttl time.Duration) creds.Update {
	key := c.Certificate().PublicKey
	token, _, err := f.Authority("us").IssueToken(agent, key, ttl)
	return creds.Update{Token: must(token, err), CertPEM: must(f.Authority("us").IssueCertificate(agent, key, ttl))}
}

func TestLoadNamesTheFile(t *testing.T) {
	f := identitytest.New(t, "us")
	other, foreign := f.Credentials("us", "other"), identitytest.New(t, "us").Credentials("us", agent.Name)
	expired := renewal(f, must(creds.Load(other)), -time.Hour).CertPEM
	expiredBearer, _, _ := f.Authority("us").IssueToken(agent, nil, -time.Hour)
	for _, c := range []struct {
		file    string
		content []byte
		want    string
	}{
		{"ca.pem", nil, "does not exist"},
		{"cert.pem", nil, "does not exist"},
		{"key.pem", nil, "does not exist"},
		{"token", nil, "does not exist"},
		{"ca.pem", []byte{}, "no PEM certificate"},
		{"ca.pem", read(other, "cert.pem"), "not the root"},
		{"ca.pem", read(foreign, "ca.pem"), "not issued by this federation"},
		{"cert.pem", read(foreign, "cert.pem"), "not issued by this federation"},
		{"cert.pem", expired, "expired at"},
		{"key.pem", read(other, "key.pem"), "is not the key"},
		{"token", read(other, "token"), "another certificate"},
		{"token", []byte("hello"), "one token"},
		{"token", []byte(expiredBearer), "expired at"},
		{"hubs.json", read(other, "hubs.json"), `is for "other"`},
		{"hubs.json", []byte(`{"version": 2}`), "version 2"},
	} {
		dir := f.Credentials("us", agent.Name)
		path := filepath.Join(dir, c.file)
		check(t, os.Remove(path))
		if c.content != nil {
			check(t, os.WriteFile(path, c.content, 0o600))
		}
		if _, err := creds.Load(dir); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v, want %q", c.file, err, c.want)
		}
	}
}

func TestFilesSavedOnWindowsWithAnExpiredToken(t *testing.T) {
	f := identitytest.New(t, "us")
	dir := f.Credentials("us", agent.Name, "wss://a.test/ws")
	token := renewal(f, must(creds.Load(dir)), -48*time.Hour).Token
	check(t, os.Remove(filepath.Join(dir, "token")))
	check(t, os.WriteFile(filepath.Join(dir, "agent.jwt"), []byte(token+"\n"), 0o600))
	for _, file := range must(os.ReadDir(dir)) {
		saved := "\uFEFF" + strings.ReplaceAll(string(read(dir, file.Name())), "\n", "\r\n")
		check(t, os.WriteFile(filepath.Join(dir, file.Name()), []byte(saved), 0o600))
	}
	c := must(creds.LoadTokenFile(filepath.Join(dir, "agent.jwt")))
	_, expires := c.TokenLifetime()
	if c.Token() != token || c.Name() != agent.Name || c.Region() != "us" || !slices.Equal(c.Hubs(), []string{"a.test:443"}) || expires.After(time.Now()) {
		t.Errorf("loaded %s@%s, hubs %v, until %v", c.Name(), c.Region(), c.Hubs(), expires)
	}
}

func TestBearerWorksWithoutACertificate(t *testing.T) {
	f := identitytest.New(t, "us")
	hub, dir := f.Keyring("us", "us-1"), t.TempDir()
	token, _, err := hub.IssueToken(agent, nil, 0)
	check(t, err)
	must(pki.Files{"ca.pem": hub.RootsPEM(), "token": []byte(token)}.Create(dir))
	c := must(creds.Load(dir))
	state := must(identitytest.Handshake(t, hub.APIServerTLS(), c.TLS()))
	if session := must(hub.Authenticate(state.PeerCertificates, c.Token(), time.Now())); !session.Bearer || c.Certificate() != nil {
		t.Error("not a bearer")
	}
}

func TestUpdateReachesOldConfigurationsAndReplicas(t *testing.T) {
	f := identitytest.New(t, "us")
	dir := f.Credentials("us", agent.Name)
	c, replica := must(creds.Load(dir)), must(creds.Load(dir))
	config, before := c.TLS(), c.Certificate()
	var replicas sync.WaitGroup
	for _, each := range []*creds.Credentials{c, replica} {
		replicas.Go(func() {
			for range 5 {
				if err := errors.Join(each.Update(renewal(f, each, 0)), each.Reload()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	replicas.Wait()

	update := renewal(f, c, 0)
	update.Hubs = []string{"b.test:1"}
	check(t, errors.Join(c.Update(update), replica.Reload()))
	if replica.Token() != update.Token || !replica.Certificate().Equal(c.Certificate()) || !slices.Equal(replica.Hubs(), update.Hubs) {
		t.Error("the replica did not take up the renewal")
	}
	seen := must(identitytest.Handshake(t, f.Keyring("us", "us-1").APIServerTLS(), config)).PeerCertificates[0]
	if seen.Equal(before) || !seen.Equal(c.Certificate()) {
		t.Error("the hub saw an old certificate")
	}
	if c.Update(creds.Update{Token: string(read(f.Credentials("us", "other"), "token"))}) == nil || string(read(dir, "token")) != update.Token {
		t.Error("another identity's token was taken")
	}
	if files := must(os.ReadDir(dir)); len(files) != 5 {
		t.Errorf("the folder holds %v", files)
	}
}

func TestReloadKeepsAnUpdateThatWasNotSaved(t *testing.T) {
	f := identitytest.New(t, "us")
	dir := f.Credentials("us", agent.Name)
	c := must(creds.Load(dir))
	update := renewal(f, c, 0)
	// Permissions do not stop root, but a missing folder does.
	check(t, os.Rename(dir, dir+".away"))
	if err := c.Update(update); !errors.Is(err, creds.ErrNotSaved) || c.Reload() == nil {
		t.Errorf("update without a folder: %v", err)
	}
	check(t, errors.Join(os.Rename(dir+".away", dir), c.Reload()))
	if c.Token() != update.Token {
		t.Error("the old token came back")
	}
	fresh := f.Credentials("us", agent.Name)
	check(t, errors.Join(os.RemoveAll(dir), os.CopyFS(dir, os.DirFS(fresh)), c.Reload()))
	if c.Token() != string(read(fresh, "token")) {
		t.Error("reissued credentials were not taken up")
	}
}

func TestOnlyHubsOfTheFederationAreTrusted(t *testing.T) {
	f := identitytest.New(t, "us")
	dir := f.Credentials("us", "agent")
	c := must(creds.Load(dir))
	asAgent := &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(read(dir, "cert.pem"), read(dir, "key.pem")))}}
	foreign := identitytest.New(t, "us").Keyring("us", "us-1").APIServerTLS()
	for name, sides := range map[string][2]*tls.Config{
		"agent": {asAgent, c.TLS()}, "foreign": {foreign, c.TLS()},
		"plain verification": {foreign, {ServerName: "localhost", RootCAs: x509.NewCertPool()}},
	} {
		_, err := identitytest.Handshake(t, sides[0], sides[1])
		if err = c.Explain(err); !errors.Is(err, creds.ErrUntrustedHub) || strings.Count(err.Error(), filepath.Join(dir, "ca.pem")) != 1 {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestWriteIsPrivateAndNeverOverwrites(t *testing.T) {
	hub, dir := identitytest.New(t, "us").Keyring("us", "us-1"), filepath.Join(t.TempDir(), "new")
	keyPEM, publicPEM, err := creds.NewKey()
	key := must(pki.ParsePublicKey(must(publicPEM, err)))
	token, _, err := hub.IssueToken(agent, key, 0)
	bundle := creds.Bundle{RootsPEM: hub.RootsPEM(), CertPEM: must(hub.IssueCertificate(agent, key, 0)), KeyPEM: keyPEM, Token: must(token, err)}
	check(t, creds.Write(dir, bundle))
	must(creds.Load(dir))
	if folder, file := must(os.Stat(dir)).Mode().Perm(), must(os.Stat(filepath.Join(dir, "key.pem"))).Mode().Perm(); folder != 0o700 || file != 0o600 {
		t.Errorf("modes %v and %v", folder, file)
	}
	check(t, os.Remove(filepath.Join(dir, "ca.pem")))
	if err := creds.Write(dir, bundle); !errors.Is(err, fs.ErrExist) || len(must(os.ReadDir(dir))) != 4 {
		t.Errorf("second write: %v", err)
	}
}

func TestFindOrder(t *testing.T) {
	f := identitytest.New(t, "us")
	t.Setenv("REACH_DEV_DIR", t.TempDir())
	t.Setenv("REACH_TOKEN_FILE", "")
	t.Setenv("REACH_CREDS", "")
	if _, err := creds.Find(""); !errors.Is(err, creds.ErrNotFound) {
		t.Errorf("with nothing: %v", err)
	}
	expect := func(dir, name string) {
		t.Helper()
		if got := must(creds.Find(dir)).Name(); got != name {
			t.Errorf("found %s, want %s", got, name)
		}
	}
	check(t, os.CopyFS(filepath.Join(creds.DevDir(), "creds"), os.DirFS(f.Credentials("us", "dev"))))
	expect("", "dev")
	t.Setenv("REACH_TOKEN_FILE", filepath.Join(f.Credentials("us", "file"), "token"))
	expect("", "file")
	t.Setenv("REACH_CREDS", f.Credentials("us", "env"))
	expect("", "env")
	expect(f.Credentials("us", "flag"), "flag")
}
