package backup

import (
	"context"
	"errors"
	"time"

	"github.com/agent-reach/reach/cluster"
	"github.com/agent-reach/reach/internal/backup/archive"
	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	// PartBytes is the size of a part, unless a hub's limit on messages asks for less.
	PartBytes = 256 << 10
	// maxShelved bounds the backups that one hub holds for fetching.
	maxShelved = 4
)

// PartSize is the most bytes that fit a message under limits, once encoded.
func PartSize(limits wire.Limits) int { return min(PartBytes, limits.MessageBytes/2) }

// Take makes a backup that holds every write acknowledged so far, and keeps it for [Keeper.Part].
func (k *Keeper) Take(ctx context.Context) (wire.Backup, error) {
	k.shelf.packing.Lock()
	defer k.shelf.packing.Unlock()
	self := k.Keys.Self()
	origin := wire.BackupOrigin{Federation: k.Keys.Federation(), Region: self.Region, Node: self.Name, Taken: time.Now().UTC().Truncate(time.Second)}
	index, sections, err := k.Cluster().Capture(ctx)
	if errors.Is(err, cluster.ErrNoQuorum) {
		return wire.Backup{}, catalog.WriteError(err)
	} else if err != nil {
		return wire.Backup{}, wire.Refuse(wire.Overloaded, "no backup was made: %v", err)
	}
	origin.Index = index
	delete(sections, Name)
	file, err := archive.Pack(origin, sections, k.Machine.key)
	if err != nil {
		return wire.Backup{}, wire.Refuse(wire.TooLarge, "%v", err)
	}
	return wire.Backup{BackupOrigin: origin, Name: k.shelf.put(file), Bytes: len(file)}, nil
}

// Part returns up to size bytes of a backup. After its last part, the backup is gone.
func (k *Keeper) Part(wanted wire.BackupPart, size int) (wire.BackupPart, error) {
	s := &k.shelf
	s.mu.Lock()
	defer s.mu.Unlock()
	held := s.files[wanted.Name]
	switch {
	case held == nil:
		return wanted, wire.Refuse(wire.Conflict, "this hub holds no backup %.64q; take another, and fetch it from the hub that took it", wanted.Name)
	case wanted.Offset < 0 || wanted.Offset >= len(held.file):
		return wanted, wire.Refuse(wire.InvalidPayload, "offset must be from 0 to %d", len(held.file)-1)
	}
	rest := held.file[wanted.Offset:]
	if wanted.Data, held.read = rest[:min(size, len(rest))], time.Now(); len(rest) <= size {
		delete(s.files, wanted.Name)
	}
	return wanted, nil
}
