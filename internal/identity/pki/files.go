package pki

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// The files that a credentials folder and a hub's keys folder have in common.
const (
	RootsFile = "ca.pem"
	CertFile  = "cert.pem"
	KeyFile   = "key.pem"
)

// ReadFile reads a key file without the byte order mark an editor may have added.
func ReadFile(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	return bytes.TrimPrefix(data, []byte("\uFEFF")), err
}

// Files maps slash-separated relative paths to their content.
type Files map[string][]byte

// Add places other's files under dir.
func (f Files) Add(dir string, other Files) {
	for name, data := range other {
		f[dir+"/"+name] = data
	}
}

// Create writes the files under dir, for their owner only. It overwrites
// nothing, and on failure removes what it made. Calling undo does the same later.
func (f Files) Create(dir string) (undo func(), err error) {
	var made creation
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if err := made.file(filepath.Join(dir, filepath.FromSlash(name)), f[name]); err != nil {
			made.undo()
			return nil, err
		}
	}
	return made.undo, nil
}

// creation lists the files and folders made so far, oldest first.
type creation []string

func (c *creation) file(path string, data []byte) error {
	if err := c.folder(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s: %w and is never overwritten; choose another folder", path, fs.ErrExist)
	} else if err != nil {
		return err
	}
	*c = append(*c, path)
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

func (c *creation) folder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
		return err
	}
	if err := c.folder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); errors.Is(err, fs.ErrExist) {
		return nil // another process made it meanwhile, so it is not ours to undo
	} else if err != nil {
		return err
	}
	*c = append(*c, path)
	return nil
}

func (c *creation) undo() {
	for _, path := range slices.Backward(*c) {
		_ = os.Remove(path) // the error that led here is the one worth reporting
	}
}
