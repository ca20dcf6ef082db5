package cli

import "github.com/spf13/cobra"

func registryExportCommand() *cobra.Command {
	return group("export", "")
}
