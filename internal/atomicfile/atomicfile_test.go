//go:build unix

package atomicfile_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/agent-reach/reach/internal/atomicfile"
)

func TestOnlyEditKeepsModeAndLink(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	want := func(err error, text string, mode fs.FileMode) {
		t.Helper()
		got, readErr := os.ReadFile(file)
		info, statErr := os.Stat(file)
		if err := errors.Join(err, readErr, statErr); err != nil {
			t.Fatal(err)
		}
		if string(got) != text || info.Mode() != mode {
			t.Fatalf("the file holds %q with mode %s, not %q with %s", got, info.Mode(), text, mode)
		}
	}
	want(atomicfile.Edit(file, []byte("new")), "new", 0o600)
	want(errors.Join(os.Chmod(file, 0o644), os.Symlink(file, link), atomicfile.Edit(link, []byte("edited"))), "edited", 0o644)
	want(atomicfile.Write(file, []byte("secret")), "secret", 0o600)
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != 2 {
		t.Fatalf("the folder holds %v (%v), not just the file and the link", entries, err)
	}
}
