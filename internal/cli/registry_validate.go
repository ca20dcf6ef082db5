package cli

import "github.com/spf13/cobra"

func registryValidateCommand() *cobra.Command {
	return group("validate", "")
}
