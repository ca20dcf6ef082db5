package cli

import "github.com/spf13/cobra"

func secretCommand() *cobra.Command {
	return group("secret", "Store the credentials that hubs use upstream")
}
