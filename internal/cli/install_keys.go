package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/provision"
)

func installKeysCommand() *cobra.Command {
	var from, to string
	cmd := &cobra.Command{
		Use:   "install-keys --from DIR --to DIR",
		Short: "Copy a hub's keys from a read-only mount to its keys_dir, once",
		Long: `Copy a hub's keys from a read-only mount, such as a Kubernetes Secret, to its
keys_dir. Keys that are there already stay, since the hub may have renewed or rotated
them. They are replaced only if their certificate has expired and the other has not.`,
		Example: "  reach install-keys --from /run/keys --to /var/lib/reach/keys",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			installed, err := provision.InstallKeys(from, to)
			if err != nil {
				return err
			}
			return show(cmd, map[string]any{"installed": installed}, func(w io.Writer) {
				if installed {
					say(w, "Installed the keys in %s.", to)
				} else {
					say(w, "Kept the keys in %s.", to)
				}
			})
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "the `folder` with the keys that reach init made")
	cmd.Flags().StringVar(&to, "to", "", "the hub's keys_dir, a `folder` in a writable one")
	addJSONFlag(cmd)
	require(cmd, "from")
	require(cmd, "to")
	return cmd
}
