package cli

import "github.com/spf13/cobra"

func caCommand() *cobra.Command {
	return group("ca", "Manage the certificate authority")
}
