package cluster

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	dirFormat = 1
	formatKey = "reach.format"
	ownerKey  = "reach.member"
	// logRoom is the disk space held ahead of the log, so that a region whose
	// disks another program has filled still takes an operator's changes.
	logRoom = 8 << 20
)

// store is Raft's log and stable store. A write that hangs or fails ends the node.
type store struct {
	*raftboltdb.BoltStore
	guard guard
	fail  func(error)

	appended signal
	// grown counts the bytes logged since room was last held. Raft appends from one goroutine.
	grown int
	path  string
}

func openStore(cfg Config, fail func(error)) (*store, error) {
	if err := os.MkdirAll(cfg.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data directory: %w", err)
	}
	path := filepath.Join(cfg.Dir, "raft.db")
	db, err := raftboltdb.New(raftboltdb.Options{
		Path:                    path,
		BoltOptions:             &bbolt.Options{Timeout: 500 * time.Millisecond, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
		MsgpackUseNewTimeFormat: true,
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("data directory %s is in use by another process: stop it, or choose another directory", cfg.Dir)
	}
	if err != nil {
		return nil, fmt.Errorf("open the log in %s: %w", cfg.Dir, err)
	}
	if err := claim(db, cfg.ID); err != nil {
		return nil, errors.Join(fmt.Errorf("data directory %s: %w", cfg.Dir, err), db.Close())
	}
	holdRoom(path)
	return &store{BoltStore: db, path: path, guard: guard{cfg.diskTimeout, cfg.beforeWrite, fail}, fail: fail}, nil
}

// claim stamps a new database with its format and owner, and checks an old one.
func claim(db raft.StableStore, id string) error {
	format, err := db.GetUint64([]byte(formatKey))
	if errors.Is(err, raftboltdb.ErrKeyNotFound) {
		if err := db.Set([]byte(ownerKey), []byte(id)); err != nil {
			return err
		}
		return db.SetUint64([]byte(formatKey), dirFormat)
	}
	if err != nil {
		return err
	}
	if format != dirFormat {
		return formatError("it", format, dirFormat)
	}
	owner, err := db.Get([]byte(ownerKey))
	if err == nil && string(owner) != id {
		return fmt.Errorf("it belongs to %s, not %s: give each hub its own directory", owner, id)
	}
	return err
}

func (s *store) watch(write func() error) error {
	err := s.guard.disk("a write to the log", write)
	if err != nil {
		s.fail(fmt.Errorf("cannot write to the log: %w: check the disk and its free space", err))
	}
	return err
}

func (s *store) StoreLog(log *raft.Log) error { return s.StoreLogs([]*raft.Log{log}) }

func (s *store) StoreLogs(logs []*raft.Log) error {
	defer s.appended.notify()
	const entryOverhead = 128
	for _, log := range logs {
		s.grown += entryOverhead + len(log.Data)
	}
	return s.watch(func() error {
		if s.grown > logRoom/8 {
			s.grown = 0
			holdRoom(s.path)
		}
		return s.BoltStore.StoreLogs(logs)
	})
}

func (s *store) DeleteRange(from, to uint64) error {
	return s.watch(func() error { return s.BoltStore.DeleteRange(from, to) })
}

func (s *store) Set(key, value []byte) error {
	return s.watch(func() error { return s.BoltStore.Set(key, value) })
}

// SetUint64 hides a failure from Raft, which would panic. By then fail has cut
// the node off, so no other member hears of a term or vote that was not saved.
func (s *store) SetUint64(key []byte, value uint64) error {
	_ = s.watch(func() error { return s.BoltStore.SetUint64(key, value) })
	return nil
}
