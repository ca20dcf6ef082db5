package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// Recovery says what [Recover] did.
type Recovery struct {
	// Index is the last entry that the member held, and Written is when a
	// leader logged it. That is zero if the entry was in a snapshot.
	Index   uint64
	Written time.Time
	// Dropped are the other members.
	Dropped []string
	// Kept is where the data directory is now, as it was.
	Kept string
}

// Recover makes a stopped member the only one of a new lineage, with all that
// its log holds, committed or not. amend may change cfg.Machines once they are
// at that index. It refuses if the members that answer show that no majority
// is lost. cfg needs an Advertise, and no Listener.
func Recover(ctx context.Context, cfg Config, amend func(index uint64)) (Recovery, error) {
	r := &recovery{Node: newNode(cfg.withDefaults())}
	defer r.tasks.close()
	defer r.cancel()
	defer context.AfterFunc(ctx, r.cancel)()
	if err := r.cfg.validate(); err != nil {
		return Recovery{}, err
	}

	// The work is done on a copy, so that a refusal or a crash leaves the data as it was.
	r.cfg.Dir += ".recovering"
	defer os.RemoveAll(r.cfg.Dir)
	if err := os.RemoveAll(r.cfg.Dir); err != nil {
		return Recovery{}, err
	}
	if _, err := os.Stat(cfg.Dir); errors.Is(err, fs.ErrNotExist) {
		return Recovery{}, r.noData()
	}
	if err := errors.Join(os.Mkdir(r.cfg.Dir, 0o700), os.CopyFS(r.cfg.Dir, os.DirFS(cfg.Dir))); err != nil {
		return Recovery{}, fmt.Errorf("copy %s: %w", cfg.Dir, err)
	}
	if err := r.rewrite(amend); err != nil {
		return Recovery{}, err
	}
	r.Kept = cfg.Dir + ".before-recover-" + time.Now().UTC().Format("20060102T150405Z")
	if err := os.Rename(cfg.Dir, r.Kept); err != nil {
		return Recovery{}, err
	}
	if err := os.Rename(r.cfg.Dir, cfg.Dir); err != nil {
		return Recovery{}, errors.Join(err, os.Rename(r.Kept, cfg.Dir))
	}
	return r.Recovery, nil
}

// recovery is a node that never starts.
type recovery struct {
	*Node
	Recovery
}

func (r *recovery) noData() error {
	return fmt.Errorf("%s has no data to recover from: use a hub that has, or start the region empty and restore a backup", r.cfg.ID)
}

func (r *recovery) rewrite(amend func(index uint64)) (err error) {
	var failure error
	if r.store, err = openStore(r.cfg, func(err error) { failure = err }); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, failure, r.store.Close()) }()
	logger := r.quiet.forRaft()
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(r.cfg.Dir, 1, logger)
	if err != nil {
		return err
	}
	_, nowhere := raft.NewInmemTransport("")
	machines := &fsm{machines: r.cfg.Machines, fail: func(error) {}}
	reading := r.cfg.raftConfig(logger)
	reading.NoSnapshotRestoreOnStart = true
	before, err := raft.GetConfiguration(reading, machines, r.store, r.store, snapshots, nowhere)
	if err != nil {
		return fmt.Errorf("read the members: %w", err)
	}
	if len(before.Servers) == 0 {
		return r.noData()
	}
	number, err := storedLineage(r.store)
	if err != nil {
		return err
	}
	r.network.lineage.number.Store(number)
	if err := r.checkLost(before.Servers); err != nil {
		return err
	}

	var last raft.Log
	if index, err := r.store.LastIndex(); err == nil && r.store.GetLog(index, &last) == nil {
		r.Written = last.AppendedAt
	}
	alone := raft.Configuration{Servers: []raft.Server{{ID: raft.ServerID(r.cfg.ID), Address: raft.ServerAddress(r.cfg.Advertise)}}}
	amended := amendedFSM{machines, func() {
		r.Index = max(machines.applied.Load(), last.Index)
		amend(r.Index)
	}}
	if err := raft.RecoverCluster(r.cfg.raftConfig(logger), amended, r.store, r.store, snapshots, nowhere, alone); err != nil {
		return fmt.Errorf("replay the log: %w", cmp.Or(machines.halted, err))
	}
	// The clock orders two hubs that were both recovered: the later one ends the other.
	return r.store.SetUint64([]byte(lineageKey), max(number+1, uint64(time.Now().UnixMilli())))
}

// amendedFSM changes the state between the replay and the snapshot of a recovery.
type amendedFSM struct {
	*fsm
	amend func()
}

func (f amendedFSM) Snapshot() (raft.FSMSnapshot, error) {
	f.amend()
	return f.fsm.Snapshot()
}

// checkLost asks the other members, and fails if the cluster needs no recovery.
func (r *recovery) checkLost(servers []raft.Server) error {
	addresses, voters := map[string]string{}, []string{}
	for _, s := range servers {
		if addresses[string(s.ID)] = string(s.Address); s.Suffrage == raft.Voter {
			voters = append(voters, string(s.ID))
		}
		if string(s.ID) != r.cfg.ID {
			r.Dropped = append(r.Dropped, string(s.ID))
		}
	}
	for _, m := range r.cfg.Members {
		addresses[m.ID] = m.Address
	}
	delete(addresses, r.cfg.ID)
	r.network.resolve = func(id string) (string, error) { return addresses[id], nil }

	var mu sync.Mutex
	var asking sync.WaitGroup
	var objection error
	able := []string{r.cfg.ID}
	for id := range addresses {
		asking.Go(func() {
			hasData, err := r.examine(id)
			mu.Lock()
			defer mu.Unlock()
			if objection = cmp.Or(objection, err); hasData {
				able = append(able, id)
			}
		})
	}
	asking.Wait()
	able = slices.DeleteFunc(able, func(id string) bool { return !slices.Contains(voters, id) })
	if slices.Sort(able); objection == nil && len(able) > len(voters)/2 {
		objection = fmt.Errorf("the region still has a quorum (%s, of %d voters): start %s as it is, and replace lost hubs by starting them with empty data folders",
			strings.Join(able, ", "), len(voters), r.cfg.ID)
	}
	return cmp.Or(r.ctx.Err(), objection)
}

// examine reports whether a member runs with data of this lineage, and fails if it rules a recovery out.
func (r *recovery) examine(id string) (hasData bool, err error) {
	own := r.network.lineage.number.Load()
	switch d, _ := r.network.descentOf(r.ctx, id); { // The probe shows whether it is down or only old.
	case d.Lineage > own:
		return false, fmt.Errorf("the region was recovered already, and %s is part of it: empty the data folder of %s, and start it", id, r.cfg.ID)
	case d.Lineage == own && d.Led:
		return false, fmt.Errorf("the region still has a quorum, as %s has a leader: start %s as it is, or with an empty data folder", id, r.cfg.ID)
	}
	return r.askMember(r.ctx, id, request{Op: opProbe}).Used, nil
}
