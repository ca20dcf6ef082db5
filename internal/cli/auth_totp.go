package cli

import "github.com/spf13/cobra"

func authTOTPCommand() *cobra.Command {
	return group("totp", "Enrol an approver")
}
