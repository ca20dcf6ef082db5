// Package transfer carries a backup between a hub and a file.
package transfer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/agent-reach/reach/internal/atomicfile"
	"github.com/agent-reach/reach/internal/backup"
	"github.com/agent-reach/reach/internal/backup/archive"
	"github.com/agent-reach/reach/transport/wire"
)

// stepTimeout bounds one request, which may pack or merge a very large catalog.
const stepTimeout = 5 * time.Minute

// Hub is an admin's connection.
type Hub interface {
	Request(ctx context.Context, method string, params, result any) error
	Hello() wire.Hello
}

func request(ctx context.Context, hub Hub, method string, params, result any) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	err := hub.Request(ctx, method, params, result)
	if failure, ok := errors.AsType[*wire.Error](err); ok && failure.Code == wire.CodeMethodNotFound {
		return wire.Refuse(wire.Conflict, "hub %s runs a release without backups; upgrade it, or name another with --hub", hub.Hello().Node)
	}
	return err
}

// Download has the hub take a backup, and returns the file once its checksum is right.
func Download(ctx context.Context, hub Hub) (origin wire.BackupOrigin, file []byte, err error) {
	var taken wire.Backup
	if err := request(ctx, hub, wire.MethodBackup, nil, &taken); err != nil {
		return origin, nil, err
	}
	for len(file) < taken.Bytes {
		var part wire.BackupPart
		if err := request(ctx, hub, wire.MethodBackupPart, wire.BackupPart{Name: taken.Name, Offset: len(file)}, &part); err != nil {
			return origin, nil, err
		}
		file = append(file, part.Data...)
	}
	_, err = archive.Check(file)
	return taken.BackupOrigin, file, err
}

// Restore sends a file to the region, and has it restored, or in a dry run only weighed.
func Restore(ctx context.Context, hub Hub, file []byte, dryRun bool) (restored wire.Restored, err error) {
	name, size := rand.Text(), backup.PartSize(hub.Hello().Limits)
	for offset := 0; offset < len(file); offset += size {
		part := wire.BackupPart{Name: name, Offset: offset, Data: file[offset:min(offset+size, len(file))]}
		if err := request(ctx, hub, wire.MethodRestorePart, part, nil); err != nil {
			failure := *wire.Classify(err)
			failure.Executed = wire.No // A part changes nothing.
			return restored, &failure
		}
	}
	err = request(ctx, hub, wire.MethodRestore, wire.RestoreRequest{Name: name, DryRun: dryRun}, &restored)
	return restored, err
}

// Read returns a backup that is whole, from a path or for "-" from stdin.
func Read(path string, stdin io.Reader) ([]byte, error) {
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		stdin = opened
	}
	// The start is enough to refuse a large file of another kind.
	file, err := io.ReadAll(io.LimitReader(stdin, 2*archive.HeadBytes))
	if err == nil {
		_, err = archive.ReadManifest(file)
	}
	if err == nil {
		var rest []byte
		rest, err = io.ReadAll(io.LimitReader(stdin, archive.MaxBytes))
		file = append(file, rest...)
	}
	if err == nil {
		_, err = archive.Check(file)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// CheckTarget refuses a path that [Write] would, so that no backup is taken in vain.
func CheckTarget(path string, replace bool) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return fmt.Errorf("%w; make that folder first", err)
		}
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a plain file; name the file to write, or - for standard output", path)
	case !replace:
		return exists(path)
	}
	return nil
}

func exists(path string) error {
	return fmt.Errorf("%s already exists; choose another name, or pass --force to replace it", path)
}

// Write puts file at path whole or not at all, for its owner only.
func Write(path string, file []byte, replace bool) error {
	if replace {
		return atomicfile.Write(path, file)
	}
	// A link, unlike a rename, fails if the name was taken meanwhile.
	draft := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+"-"+rand.Text())
	defer os.Remove(draft)
	if err := atomicfile.Write(draft, file); err != nil {
		return err
	}
	if os.Link(draft, path) == nil {
		return nil
	}
	if err := CheckTarget(path, false); err != nil {
		return err
	}
	return os.Rename(draft, path) // Some file systems have no links.
}
