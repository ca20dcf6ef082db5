package cli

import "github.com/spf13/cobra"

func registryImportCommand() *cobra.Command {
	return group("import", "")
}
