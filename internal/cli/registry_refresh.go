package cli

import "github.com/spf13/cobra"

func registryRefreshCommand() *cobra.Command {
	return group("refresh", "")
}
