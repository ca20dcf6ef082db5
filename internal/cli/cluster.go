package cli

import "github.com/spf13/cobra"

func clusterCommand() *cobra.Command {
	return group("cluster", "Operate the hubs of one region",
		clusterBackupCommand(), clusterRecoverCommand(), clusterRemoveCommand(), clusterRestoreCommand(), clusterStatusCommand())
}

// orFileFlags lets any of the flags, given as name and shorthand, stand in for a finished command's one FILE.
func orFileFlags(cmd *cobra.Command, flags ...[2]string) *cobra.Command {
	var names []string
	for _, flag := range flags {
		cmd.Flags().StringP(flag[0], flag[1], "", "the `file`, in place of the argument")
		names = append(names, flag[0])
	}
	return takingFlags(cmd, names)
}
