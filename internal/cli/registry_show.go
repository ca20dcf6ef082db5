package cli

import "github.com/spf13/cobra"

func registryShowCommand() *cobra.Command {
	return group("show", "")
}
