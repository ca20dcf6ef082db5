package backup

import (
	"context"
	"log/slog"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/cluster"
	"github.com/agent-reach/reach/federation"
	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/internal/identity"
)

// keyPurpose derives the key that signs a region's backups.
const keyPurpose = "backup signature"

// Key returns the key that signs the backups of keys' region.
func Key(keys *identity.Keyring) []byte { return keys.Derive(keyPurpose) }

// Config is what a [Keeper] works with.
type Config struct {
	Keys    *identity.Keyring
	Machine *Machine
	// Cluster returns the node that replicates Machine under [Name], which starts later.
	Cluster func() *cluster.Node
	Regions *federation.Federation
	Logger  *slog.Logger
}

// Keeper takes and restores backups on one hub. It is safe for concurrent use.
type Keeper struct {
	Config
	shelf shelf
}

// New returns a keeper.
func New(config Config) *Keeper {
	return &Keeper{Config: config, shelf: shelf{files: map[string]*shelved{}}}
}

const (
	upkeepPause = 250 * time.Millisecond
	// abandonedAfter is how long a file that nobody reads or extends is held.
	abandonedAfter = 5 * time.Minute
)

// Run hears from regions that could not be asked at a restore, and lets go of
// abandoned files, until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	type progress struct {
		upload string
		bytes  int
	}
	var last progress
	var moved, nextRecall time.Time
	ticker := time.NewTicker(upkeepPause)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		k.shelf.sweep()
		held, file := k.Machine.current()
		if now := (progress{held.Upload, len(file)}); now != last {
			last, moved = now, time.Now()
		} else if held.Upload != "" && time.Since(moved) > abandonedAfter {
			k.drop(ctx, held.Upload)
		}
		if time.Now().After(nextRecall) {
			nextRecall = time.Now().Add(k.CatchUp(ctx))
		}
	}
}

func (k *Keeper) propose(ctx context.Context, c command, data []byte) (out result, err error) {
	c.Format = format
	encoded, err := encode(c, data)
	if err != nil {
		return out, err
	}
	answer, err := k.Cluster().Propose(ctx, Name, encoded)
	if err != nil {
		return out, catalog.WriteError(err)
	}
	return readResult(answer)
}

func readResult(encoded []byte) (out result, err error) {
	if err = json.Unmarshal(encoded, &out); err == nil && out.Refusal != nil {
		err = out.Refusal
	}
	return out, err
}

func (k *Keeper) drop(ctx context.Context, upload string) {
	_, _ = k.propose(ctx, command{Drop: upload}, nil) // Run drops what is left.
}
