package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/internal/cli/transfer"
	"github.com/agent-reach/reach/transport/wire"
)

func clusterRestoreCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Put a running region back to a backup",
		Long: `Put the region's services, grants, rules and secrets back to a backup, at once
on every hub. After all disks were lost, start the hubs with their keys and empty
data folders first. FILE may be - for standard input.

Later changes are lost, and invites and approvals are voided. Revocations, used
once keys and TOTP secrets that the region or another still knows are kept.
Connected agents register again by themselves.`,
		Example: `  reach cluster restore us.backup --dry-run --creds fed/admin/us
  reach cluster restore us.backup --creds fed/admin/us`,
		Args: arguments(1, 1),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "check the file and say what would be lost, but change nothing")
	return orFileFlags(clientCommand(cmd, func(s *session, args []string) error {
		file, err := transfer.Read(args[0], cmd.InOrStdin())
		if err != nil {
			return err
		}
		hub, err := s.connect()
		if err != nil {
			return err
		}
		restored, err := display.Busy(cmd.ErrOrStderr(), "Restoring", func() (wire.Restored, error) {
			return transfer.Restore(s.Context(), hub, file, dryRun)
		})
		if err != nil {
			return err
		}
		return show(cmd, restored, func(w io.Writer) { describeRestored(w, restored) })
	}), [2]string{"file", "f"})
}

func describeRestored(w io.Writer, r wire.Restored) {
	taken := r.Backup.Taken.Format(time.RFC3339)
	if r.DryRun {
		say(w, "Nothing was changed. This is what restoring region %s to its backup of %s would do.", r.Backup.Region, taken)
	} else {
		say(w, "Restored region %s to its backup of %s.", r.Backup.Region, taken)
	}
	say(w, "Services, grants, rules and secrets written after that time are lost. Connected agents register again by themselves.")
	for _, kind := range []struct {
		name string
		wire.Difference
	}{{"Services", r.Services}, {"Rule sets", r.Rules}, {"Secrets", r.Secrets}, {"Grants", r.Grants}} {
		sayNames(w, kind.name+" lost", kind.Removed)
		sayNames(w, kind.name+" changed back", kind.Changed)
		sayNames(w, kind.name+" brought back", kind.Added)
	}
	sayNames(w, "Issued since, and still valid unless you revoke them", r.IssuedSince)
	sayNames(w, "Revoked since, and still revoked", r.StillRevoked)
	sayVoided(w, r.Voided)
	sayNames(w, "Revocations were fetched back from", r.Asked)
	if len(r.Unasked) > 0 {
		say(w, "Could not ask %s for revocations. They are fetched when it answers; until then, an identity that only it knows as revoked gets in.",
			strings.Join(r.Unasked, ", "))
	} else if len(r.Asked) == 0 {
		say(w, "No other region is known. If this one lost its data, repeat each `reach auth revoke` made after the backup.")
	}
}

func sayVoided(w io.Writer, voided wire.Voided) {
	say(w, "Invites voided: %d. Approvals voided: %d.", voided.Invites, voided.Approvals)
}

// sayNames prints a line unless there are no names, and leaves a long list to --json.
func sayNames(w io.Writer, label string, names []string) {
	const most = 20
	list := strings.Join(names[:min(most, len(names))], ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	if list != "" {
		say(w, "%s: %s", label, list)
	}
}
