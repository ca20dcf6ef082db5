package cli

import "github.com/spf13/cobra"

func registrySearchCommand() *cobra.Command {
	return group("search", "")
}
