// Package atomicfile writes a file in one step: readers see the old content or the new.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// private is the mode that [os.CreateTemp] gives.
const private fs.FileMode = 0o600

// Write puts a file at path that only its owner may read.
func Write(path string, data []byte) error { return write(path, data, private) }

// Edit is [Write] for a file of the user's: if it exists, it keeps its mode and any link to it.
func Edit(path string, data []byte) error {
	info, err := os.Stat(path)
	if err != nil {
		return Write(path, data)
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	return write(path, data, info.Mode().Perm())
}

func write(path string, data []byte, mode fs.FileMode) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if _, err = draft.Write(data); err == nil && mode != private {
		err = draft.Chmod(mode)
	}
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
