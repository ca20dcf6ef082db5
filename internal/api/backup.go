package api

import (
	"context"

	"github.com/agent-reach/reach/internal/backup"
	"github.com/agent-reach/reach/internal/revocation"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

func addBackupMethods(t *table, region string) {
	t.clients[wire.MethodBackup] = action(takeBackup, func(none) string { return region }).needs(registry.RoleAdmin)
	t.clients[wire.MethodBackupPart] = answer(backupPart).needs(registry.RoleAdmin)
	t.clients[wire.MethodRestorePart] = answer(restorePart).needs(registry.RoleAdmin)
	t.clients[wire.MethodRestore] = action(restore, func(r wire.RestoreRequest) string {
		if r.DryRun {
			return region + " (dry run)"
		}
		return region
	}).needs(registry.RoleAdmin)
	t.hubs[backup.MethodRecall] = anyHub(remember)
}

func takeBackup(ctx context.Context, s *session, _ none) (wire.Backup, error) {
	return s.Backups.Take(ctx)
}

func backupPart(_ context.Context, s *session, wanted wire.BackupPart) (wire.BackupPart, error) {
	return s.Backups.Part(wanted, backup.PartSize(s.Limits))
}

func restorePart(ctx context.Context, s *session, part wire.BackupPart) (none, error) {
	return none{}, s.Backups.Receive(ctx, part)
}

// restore runs to its end even if it revokes the admin who asked, or that one hangs up.
func restore(ctx context.Context, s *session, request wire.RestoreRequest) (wire.Restored, error) {
	admin := registry.Holder{Name: s.name(), Generation: s.caller.Load().Generation}
	return s.Backups.Restore(context.WithoutCancel(ctx), request, admin)
}

func remember(_ context.Context, s *Server, from peer.Hub, query revocation.Query) (backup.Memory, error) {
	return s.Backups.Remember(from.Region, query), nil
}
