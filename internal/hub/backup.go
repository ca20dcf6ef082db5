package hub

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/agent-reach/reach/cluster"
	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/internal/backup"
	"github.com/agent-reach/reach/internal/hubconfig"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// startBackups comes after every other state machine is added, since it restores them all.
func (h *Hub) startBackups() error {
	p := &h.parts
	machine := backup.NewMachine(p.Region, backup.StateOf(h.machines), backup.Key(p.Keys))
	h.addMachine(backup.Name, machine)
	p.Backups = backup.New(backup.Config{
		Keys: p.Keys, Machine: machine, Cluster: func() *cluster.Node { return p.Cluster }, Regions: p.Federation, Logger: p.Logger,
	})

	// The epoch shows a restore to a hub that gets it in a snapshot, too.
	restored := make(chan struct{}, 1)
	h.store.Observe(func(change registry.Change) {
		select {
		case <-h.ready:
		default:
			return
		}
		if change.After.Epoch != change.Before.Epoch && len(restored) == 0 {
			restored <- struct{}{}
		}
	})
	h.duties = append(h.duties, p.Backups.Run, func(ctx context.Context) {
		var reconnecting sync.WaitGroup
		defer reconnecting.Wait()
		for {
			select {
			case <-restored:
				p.Logger.Info("the region was restored; its agents register again", "epoch", p.View().Epoch)
				reconnecting.Go(func() {
					ctx, cancel := context.WithTimeout(ctx, h.config.DrainTimeout)
					defer cancel()
					h.api.Reconnect(ctx)
				})
			case <-ctx.Done():
				return
			}
		}
	})
	return nil
}

// Recover makes the stopped hub of config the whole of its region, after a majority is lost for good.
func Recover(ctx context.Context, config *hubconfig.Config, logger *slog.Logger) (wire.Recovered, error) {
	h := &Hub{config: config, wired: make(chan struct{})}
	h.parts.Logger = logger
	close(h.wired)
	defer h.stop()
	if err := h.openKeys(); err != nil {
		return wire.Recovered{}, err
	}
	if err := h.lockData(); err != nil {
		return wire.Recovered{}, fmt.Errorf("hub %s must be stopped for a recovery: %w", config.Node, err)
	}
	recovered, err := backup.Recover(ctx, h.member(), h.parts.Keys)
	if err != nil {
		return recovered, err
	}
	// A damaged audit log is no reason to leave a region down.
	if err := h.openAudit(); err != nil {
		logger.Warn("the recovery is not in the audit log", "error", err)
	} else {
		h.parts.Audit.Write(&audit.Record{Action: "cluster.recover", Target: config.Region, Status: "ok"})
	}
	return recovered, nil
}
