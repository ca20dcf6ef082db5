package cli

import "github.com/spf13/cobra"

func approvalsCommand() *cobra.Command {
	return group("approvals", "Grant or refuse calls that wait for a person")
}
