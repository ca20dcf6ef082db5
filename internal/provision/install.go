package provision

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/pki"
)

// InstallKeys copies a hub's keys to a folder where the hub can renew them, and
// reports whether it did. Keys that are there are the newer ones, unless they have expired.
func InstallKeys(from, to string) (installed bool, err error) {
	if to, err = filepath.Abs(to); err != nil {
		return false, err
	}
	offered, offerErr := identity.LoadKeyring(from)
	if !vacant(to) {
		kept, err := identity.LoadKeyring(to)
		switch {
		case err == nil && offerErr == nil && (kept.Federation() != offered.Federation() || kept.Self() != offered.Self()):
			return false, fmt.Errorf("%s holds the keys of another hub or federation than %s; give this hub an empty volume, or the keys that it began with", to, from)
		case !errors.Is(err, pki.ErrExpired):
			return false, err
		case offerErr != nil:
			return false, fmt.Errorf("%w, and the keys to replace it do not work: %w", err, offerErr)
		}
	}
	if offerErr != nil {
		return false, offerErr
	}
	return true, replaceFolder(from, to)
}

// vacant reports whether dir is missing or empty, as a new volume is.
func vacant(dir string) bool {
	entries, err := os.ReadDir(dir)
	return len(entries) == 0 && (err == nil || errors.Is(err, fs.ErrNotExist))
}

// replaceFolder leaves to whole or absent, wherever it is cut short.
func replaceFolder(from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	files := pki.Files{}
	for _, entry := range entries {
		// A mounted Secret has bookkeeping of its own under such names.
		if strings.HasPrefix(entry.Name(), ".") || entry.IsDir() {
			continue
		}
		if files[entry.Name()], err = os.ReadFile(filepath.Join(from, entry.Name())); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	work, err := os.MkdirTemp(filepath.Dir(to), ".install-*")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	next := filepath.Join(work, "next")
	if _, err := files.Create(next); err != nil {
		return err
	}
	if err := os.Rename(to, filepath.Join(work, "old")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Rename(next, to)
}
