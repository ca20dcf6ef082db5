// Package creds reads, renews and writes a client's credentials folder: ca.pem,
// cert.pem, key.pem, token and hubs.json. A bearer identity needs only ca.pem
// and its token.
package creds

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/internal/identity/pki"
)

const (
	tokenFile = "token"
	hubsFile  = "hubs.json"
)

// Credentials are a client's identity. They are safe for concurrent use.
type Credentials struct {
	folder  folder
	current atomic.Pointer[state]

	mu     sync.Mutex // orders Update and Reload
	onDisk pki.Files  // as last read or written; behind current on a read-only mount
}

// Load reads a credentials folder. An error names the file that is missing,
// expired, foreign or mismatched. An expired token is no error as long as its
// certificate can renew it.
func Load(dir string) (*Credentials, error) {
	return LoadTokenFile(filepath.Join(dir, tokenFile))
}

// LoadTokenFile is Load for a token file of any name, with the other files beside it.
func LoadTokenFile(path string) (*Credentials, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	c := &Credentials{folder: folder{dir: filepath.Dir(path), token: filepath.Base(path)}}
	if c.onDisk, err = c.folder.read(); err != nil {
		return nil, err
	}
	if err := c.adopt(c.onDisk); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Credentials) adopt(files pki.Files) error {
	s, err := c.folder.parse(files)
	if err != nil {
		return err
	}
	old := c.current.Load()
	if old != nil && bytes.Equal(old.files[pki.CertFile], files[pki.CertFile]) && bytes.Equal(old.files[pki.RootsFile], files[pki.RootsFile]) {
		s.ticket = old.ticket
	}
	if old != nil && (old.claims.Name != s.claims.Name || old.claims.Region != s.claims.Region) {
		return c.folder.blame(tokenFile, fmt.Errorf("is now for %s@%s; restart to change identity", s.claims.Name, s.claims.Region))
	}
	c.current.Store(s)
	return nil
}

// Dir returns the credentials folder.
func (c *Credentials) Dir() string { return c.folder.dir }

// Name returns the identity's name, without its region.
func (c *Credentials) Name() string { return c.current.Load().claims.Name }

// Region returns the identity's home region.
func (c *Credentials) Region() string { return c.current.Load().claims.Region }

// Hubs returns the known hubs as host:port. There may be none.
func (c *Credentials) Hubs() []string { return slices.Clone(c.current.Load().hubs) }

// Token returns the current token.
func (c *Credentials) Token() string { return c.current.Load().token }

// TokenLifetime returns when the current token was issued and when it expires.
func (c *Credentials) TokenLifetime() (issued, expires time.Time) {
	claims := c.current.Load().claims
	return claims.Issued(), claims.Expires()
}

// Certificate returns the current certificate, or nil for a bearer identity.
func (c *Credentials) Certificate() *x509.Certificate { return c.current.Load().pair.Leaf }

// ChainPEM returns the current content of cert.pem.
func (c *Credentials) ChainPEM() []byte { return slices.Clone(c.current.Load().files[pki.CertFile]) }

// Roots returns the federation's roots in ca.pem, oldest first.
func (c *Credentials) Roots() []*x509.Certificate {
	if roots := c.current.Load().roots; roots != nil {
		return roots.Certificates()
	}
	return nil
}

// ErrNotFound means that no credentials were named and `reach dev` has left none.
var ErrNotFound = errors.New("no credentials found")

// Find loads the first that is given of dir, REACH_CREDS and REACH_TOKEN_FILE,
// else the identity of `reach dev`. It never falls back from one that is broken.
func Find(dir string) (*Credentials, error) {
	if dir != "" {
		return Load(dir)
	}
	if dir := os.Getenv("REACH_CREDS"); dir != "" {
		return Load(dir)
	}
	if path := os.Getenv("REACH_TOKEN_FILE"); path != "" {
		return LoadTokenFile(path)
	}
	dir = filepath.Join(DevDir(), "creds")
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: pass --creds DIR, set REACH_CREDS, or run `reach dev` for a local federation", ErrNotFound)
	}
	return Load(dir)
}

// DevDir returns where `reach dev` keeps its state: REACH_DEV_DIR, else reach/dev
// in the user's configuration folder, else .reach/dev in the working directory.
func DevDir() string {
	if dir := os.Getenv("REACH_DEV_DIR"); dir != "" {
		return dir
	}
	if dir, err := os.UserConfigDir(); err == nil {
		return filepath.Join(dir, "reach", "dev")
	}
	return filepath.Join(".reach", "dev")
}
