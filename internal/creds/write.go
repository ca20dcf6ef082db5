package creds

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"syscall"

	"github.com/agent-reach/reach/internal/atomicfile"
	"github.com/agent-reach/reach/internal/identity/pki"
)

// NewKey makes a client's key. Only the public half need leave the machine.
func NewKey() (keyPEM, publicKeyPEM []byte, err error) {
	key, keyPEM, err := pki.NewKey()
	if err != nil {
		return nil, nil, err
	}
	publicKeyPEM, err = pki.EncodePublicKey(key.Public())
	return keyPEM, publicKeyPEM, err
}

// Bundle is the content of a new credentials folder. The token says whose it is.
// A bearer identity has no CertPEM and no KeyPEM.
type Bundle struct {
	RootsPEM, CertPEM, KeyPEM []byte
	Token                     string
	Hubs                      []string
}

// Files returns the bundle as the files of a credentials folder.
func (b Bundle) Files() (pki.Files, error) {
	claims, err := claimsOf(b.Token)
	if err != nil {
		return nil, fmt.Errorf("the new token: %w", err)
	}
	hubs, err := encodeHubs(b.Hubs, claims)
	if err != nil {
		return nil, err
	}
	files := pki.Files{
		pki.RootsFile: b.RootsPEM, pki.CertFile: b.CertPEM, pki.KeyFile: b.KeyPEM,
		tokenFile: []byte(b.Token), hubsFile: hubs,
	}
	maps.DeleteFunc(files, func(_ string, data []byte) bool { return len(data) == 0 })
	return files, nil
}

// Write makes a credentials folder that only its owner can read. It never
// overwrites a file, and a failure leaves none behind.
func Write(dir string, b Bundle) error {
	files, err := b.Files()
	if err == nil {
		_, err = files.Create(dir)
	}
	return err
}

// Update is what a renewal brings. Empty fields keep their values.
type Update struct {
	Token             string
	CertPEM, RootsPEM []byte
	Hubs              []string
}

// ErrNotSaved marks an Update that is in effect but could not be written.
var ErrNotSaved = errors.New("the renewed credentials are in use but were not saved")

// Update checks u, puts it in effect and saves it, unless the folder is read-only.
// The key never changes and each file is replaced in one step, so replicas that
// share a folder always find files that fit together.
func (c *Credentials) Update(u Update) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.current.Load()
	changes := pki.Files{pki.RootsFile: u.RootsPEM, pki.CertFile: u.CertPEM, tokenFile: []byte(u.Token)}
	if len(u.RootsPEM) > 0 {
		changes[pki.RootsFile] = slices.Concat(u.RootsPEM, pki.EncodeCertificates(old.others...))
	}
	if len(u.Hubs) > 0 {
		var err error
		if changes[hubsFile], err = encodeHubs(u.Hubs, old.claims); err != nil {
			return err
		}
	}
	maps.DeleteFunc(changes, func(_ string, data []byte) bool { return len(data) == 0 })
	files := maps.Clone(old.files)
	for name, data := range changes {
		files[name] = bytes.Clone(data)
	}
	if err := c.adopt(files); err != nil {
		return fmt.Errorf("renewed credentials refused: %w", err)
	}
	// Roots go first: a certificate under a new root is useless without them.
	for _, name := range []string{pki.RootsFile, pki.CertFile, tokenFile, hubsFile} {
		if changes[name] == nil || bytes.Equal(files[name], c.onDisk[name]) {
			continue
		}
		if err := atomicfile.Write(c.folder.path(name), files[name]); readOnly(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%w: %w", ErrNotSaved, err)
		}
		c.onDisk = maps.Clone(c.onDisk) // an earlier state may share the map
		c.onDisk[name] = files[name]
	}
	return nil
}

// ReadOnly reports whether an Update would last only as long as the process.
func (c *Credentials) ReadOnly() bool {
	probe, err := os.CreateTemp(c.folder.dir, ".probe-*")
	return err != nil || errors.Join(probe.Close(), os.Remove(probe.Name())) != nil
}

// readOnly covers EBUSY too, which is what renaming over a bind-mounted file gives.
func readOnly(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EBUSY)
}

// Reload takes up the files that have changed on disk. Unchanged ones do not undo
// an Update that could not be saved. On an error the old credentials stay in use.
func (c *Credentials) Reload() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	onDisk, err := c.folder.read()
	if err != nil {
		return err
	}
	files := maps.Clone(onDisk)
	if bytes.Equal(onDisk[pki.KeyFile], c.onDisk[pki.KeyFile]) {
		for name, inUse := range c.current.Load().files {
			if bytes.Equal(onDisk[name], c.onDisk[name]) {
				files[name] = inUse
			}
		}
	}
	if err := c.adopt(files); err != nil {
		return err
	}
	c.onDisk = onDisk
	return nil
}
