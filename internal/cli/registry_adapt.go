package cli

import "github.com/spf13/cobra"

func registryAdaptCommand() *cobra.Command {
	return group("adapt", "")
}
