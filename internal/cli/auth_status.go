package cli

import "github.com/spf13/cobra"

func authStatusCommand() *cobra.Command {
	return group("status", "Show these credentials")
}
