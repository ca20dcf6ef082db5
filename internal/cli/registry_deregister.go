package cli

import "github.com/spf13/cobra"

func registryDeregisterCommand() *cobra.Command {
	return group("deregister", "")
}
