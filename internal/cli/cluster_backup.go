package cli

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/transfer"
	"github.com/agent-reach/reach/transport/wire"
)

// savedBackup is the result of `cluster backup`.
type savedBackup struct {
	File  string `json:"file"`
	Bytes int    `json:"bytes"`
	wire.BackupOrigin
}

func clusterBackupCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save a running region to a file",
		Long: `Save the region's services, identities, rules, secrets (still encrypted) and once
keys, with every write acknowledged so far. Calls and writes go on meanwhile.
FILE may be - for standard output.

A backup holds neither the keys folders, without which it cannot be restored,
nor the audit log.`,
		Example: "  reach cluster backup us.backup --creds fed/admin/us",
		Args:    arguments(1, 1),
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace the file if it exists")
	return orFileFlags(clientCommand(cmd, func(s *session, args []string) error {
		saved := savedBackup{File: args[0]}
		if saved.File != "-" {
			if err := transfer.CheckTarget(saved.File, force); err != nil {
				return err
			}
		} else if wantsJSON(cmd) {
			return misuse("standard output cannot hold both the backup and --json; name a file")
		}
		hub, err := s.connect()
		if err != nil {
			return err
		}
		var file []byte
		if err := s.busy("Taking a backup", func() (err error) {
			saved.BackupOrigin, file, err = transfer.Download(s.Context(), hub)
			return err
		}); err != nil {
			return err
		}
		if saved.Bytes = len(file); saved.File == "-" {
			_, err := cmd.OutOrStdout().Write(file)
			return err
		}
		if err := transfer.Write(saved.File, file, force); err != nil {
			return err
		}
		return show(cmd, saved, func(w io.Writer) {
			say(w, "Saved region %s as of %s (index %d) to %s, %d bytes.", saved.Region, saved.Taken.Format(time.RFC3339), saved.Index, saved.File, saved.Bytes)
			say(w, "It holds neither the audit log nor the keys folders. Keep a copy of the keys: it cannot be restored without them.")
		})
	}), [2]string{"out", "o"}, [2]string{"file", "f"})
}
