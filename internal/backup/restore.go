package backup

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agent-reach/reach/cluster"
	"github.com/agent-reach/reach/internal/backup/archive"
	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// mergePatience is how long a large merge may outlast the log's own wait for it.
const mergePatience = time.Minute

// Receive has the region hold one more part of a file. Nothing else changes.
func (k *Keeper) Receive(ctx context.Context, part wire.BackupPart) error {
	if part.Name == "" || len(part.Name) > wire.MaxIDBytes {
		return wire.Refuse(wire.InvalidPayload, "give the upload a name of 1 to %d bytes, the same in each part", wire.MaxIDBytes)
	}
	if part.Offset == 0 {
		if err := k.checkOrigin(part.Data); err != nil {
			return err
		}
		if err := k.Cluster().Require(ctx, cluster.FeatureRestore); err != nil {
			return catalog.WriteError(err)
		}
	} else if held, _ := k.Machine.current(); held.Upload != part.Name { // So no command gets past Require.
		return noUpload(part.Name)
	}
	_, err := k.propose(ctx, command{Part: &wire.BackupPart{Name: part.Name, Offset: part.Offset}}, part.Data)
	return err
}

// checkOrigin refuses a file, by its start, that this region cannot use.
func (k *Keeper) checkOrigin(head []byte) error {
	manifest, err := archive.ReadManifest(head)
	switch region := k.Machine.region; {
	case err != nil:
		return wire.Refuse(wire.InvalidPayload, "%v", err)
	case manifest.Federation != k.Keys.Federation():
		return wire.Refuse(wire.Conflict, "the backup is of another federation (%.64q, and this is %s); start hubs with the keys folders of that one",
			manifest.Federation, k.Keys.Federation())
	case manifest.Region != region:
		return wire.Refuse(wire.Conflict, "the backup is of region %.64q, and this is region %s; use that region's admin credentials", manifest.Region, region)
	case manifest.Key != archive.KeyID(k.Machine.key):
		return wire.Refuse(wire.Conflict, "the backup was made under another region.key, without which its secrets cannot be read; "+
			"put that file into the keys folder of each hub of region %s, and start them with empty data folders", region)
	}
	return nil
}

// Restore merges the file whose parts were received into the region, on admin's word.
func (k *Keeper) Restore(ctx context.Context, request wire.RestoreRequest, admin registry.Holder) (wire.Restored, error) {
	held, file := k.Machine.current()
	if request.Name == "" || held.Upload != request.Name {
		return wire.Restored{}, noUpload(request.Name)
	}
	saved, err := k.Machine.open(file)
	if err != nil {
		k.drop(ctx, request.Name)
		return wire.Restored{}, wire.Refuse(wire.InvalidPayload, "%v", err)
	}
	c := &merge{Upload: request.Name, Admin: admin, Age: int64(max(0, time.Since(saved.origin.Taken)-identity.Skew) / time.Second)}
	for _, root := range k.Keys.Roots() {
		c.Roots = append(c.Roots, pki.Fingerprint(root))
	}
	c.Recall.Epoch = uint64(time.Now().UnixMilli())
	regions := k.Regions.Names()
	for _, r := range k.ask(ctx, regions) {
		c.Heard = append(c.Heard, r.Region)
		c.Recall.Epoch = max(c.Recall.Epoch, r.Epoch+1)
		c.Recall.Revocations = append(c.Recall.Revocations, r.Revocations...)
	}

	var out result
	if request.DryRun {
		k.drop(ctx, request.Name)
		if _, out = k.Machine.plan(0, c, saved); out.Refusal != nil {
			return wire.Restored{}, out.Refusal
		}
	} else if out, err = k.commit(ctx, c); err != nil {
		return wire.Restored{}, err
	}
	restored := out.Restored
	restored.DryRun, restored.Asked = request.DryRun, c.Heard
	restored.Unasked = slices.DeleteFunc(regions, func(region string) bool { return slices.Contains(c.Heard, region) })
	return restored, nil
}

func (k *Keeper) commit(ctx context.Context, c *merge) (result, error) {
	out, err := k.propose(ctx, command{Merge: c}, nil)
	if failure, ok := errors.AsType[*wire.Error](err); !ok || failure.Executed != wire.Unknown {
		return out, err
	}
	ctx, cancel := context.WithTimeout(ctx, mergePatience)
	defer cancel()
	for ticker := time.Tick(upkeepPause); ; {
		if encoded := k.Machine.outcome(c.Upload); encoded != nil {
			return readResult(encoded)
		}
		select {
		case <-ticker:
		case <-ctx.Done():
			return out, err
		}
	}
}
