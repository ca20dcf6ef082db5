package cli

import "github.com/spf13/cobra"

func registryShiftCommand() *cobra.Command {
	return group("shift", "")
}
