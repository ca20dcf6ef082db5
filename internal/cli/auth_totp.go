package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/transport/wire"
)

func authTOTPCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "totp NAME",
		Short: "Give an approver a TOTP secret",
		Long: `Make a TOTP secret for an approver or admin, to grant calls held by a require_mfa
rule. It replaces any earlier one and is shown only once. This needs the admin role.`,
		Example: "  reach auth totp alice --creds fed/admin/us",
		Args:    arguments(1, 1),
	}
	return clientCommand(cmd, func(s *session, args []string) error {
		enrolled, err := ask[wire.TOTPSecret](s, wire.MethodEnrolTOTP, wire.TOTPRequest{Name: args[0]})
		if err != nil {
			return err
		}
		return show(cmd, enrolled, func(w io.Writer) {
			say(w, "Enrolled %s. Put either line into an authenticator app now: it is not shown again.", enrolled.Name)
			say(w, "  URI:    %s", enrolled.URI)
			say(w, "  Secret: %s", enrolled.Secret)
		})
	})
}
