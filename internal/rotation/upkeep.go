package rotation

import (
	"context"
	"crypto/x509"
	"maps"
	"time"
)

const (
	upkeepInterval = 500 * time.Millisecond
	// complaintInterval spaces the warnings about files that stay broken.
	complaintInterval = time.Minute
)

// Run does what time calls for, until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	tick := time.NewTicker(upkeepInterval)
	defer tick.Stop()
	var complained time.Time
	var signer *x509.Certificate
	for {
		k.follow()
		renewed, err := k.Keys.RenewSelf(time.Now())
		if err != nil {
			k.Logger.Error("the hub's renewed certificate will not outlast a restart", "error", err)
		} else if renewed {
			k.Logger.Info("renewed the hub's certificate", "expires", k.Keys.Certificate().NotAfter)
		}
		if now := k.Keys.Authority(); renewed || !now.Equal(signer) {
			signer = now
			k.Resign()
		}
		if err := k.reloadPublic(); err != nil && time.Since(complained) > complaintInterval {
			complained = time.Now()
			k.Logger.Warn("the public certificate cannot be read; the last good one stays in use", "error", err)
		}
		_ = k.Record(ctx) // What is left is tried again.
		select {
		case <-tick.C:
		case <-ctx.Done():
			return
		}
	}
}

func (k *Keeper) reloadPublic() error {
	if k.Public == nil {
		return nil
	}
	changed, err := k.Public.Reload()
	if changed {
		k.Logger.Info("took up a new public certificate", "expires", k.Public.Pair().Leaf.NotAfter)
	}
	return err
}

// noteIssued leaves the write to Record, so that renewal does not wait for Raft.
func (k *Keeper) noteIssued(name, root string) {
	if p := k.Machine.current(); p.underWay() && p.To == root && !k.Machine.Moved(name) {
		k.noting.Lock()
		defer k.noting.Unlock()
		k.unrecorded[name] = root
	}
}

// Record tells the region which identities this hub has moved to the new root.
func (k *Keeper) Record(ctx context.Context) error {
	c := command{To: k.Machine.current().To}
	k.noting.Lock()
	noted := maps.Clone(k.unrecorded)
	k.noting.Unlock()
	for name, root := range noted {
		if root == c.To {
			c.Moved = append(c.Moved, name)
		}
	}
	if len(c.Moved) > 0 {
		if err := k.propose(ctx, c); err != nil {
			return err
		}
	}
	k.noting.Lock()
	defer k.noting.Unlock()
	maps.DeleteFunc(k.unrecorded, func(name, root string) bool { return noted[name] == root })
	return nil
}
