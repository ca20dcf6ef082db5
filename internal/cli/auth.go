package cli

import (
	"io"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/enroll"
	"github.com/agent-reach/reach/transport/wire"
)

func authCommand() *cobra.Command {
	return group("auth", "Manage identities", authIssueCommand(), authStatusCommand(), authTOTPCommand())
}

func authIssueCommand() *cobra.Command {
	var (
		request wire.IssueRequest
		out     string
	)
	cmd := &cobra.Command{
		Use:   "issue NAME --out DIR",
		Short: "Make an identity and write its credentials",
		Long: `Make an identity in the hub's region and write its credentials folder. This needs
the admin role. The private key is made here and is never sent.`,
		Example: `  reach auth issue checkout --out checkout-creds --creds fed/admin/us
  reach auth issue warehouse --out wh --provide 'stock*' --endpoint '*.wh.internal'`,
		Args: arguments(1, 1),
	}
	flags := cmd.Flags()
	flags.StringVar(&out, "out", "", "`folder` for the new credentials; nothing in it is overwritten")
	flags.StringSliceVar(&request.Provide, "provide", nil, "`pattern` of service names and shared ids it may provide, besides its own name; repeatable")
	flags.StringSliceVar(&request.Roles, "role", nil, "`role`: agent, approver, auditor or admin; repeatable (default agent)")
	flags.StringSliceVar(&request.Endpoints, "endpoint", nil, "`pattern` of hosts that hubs may dial for it; repeatable")
	flags.Var((*durationFlag)(&request.TTL), "ttl", "how long its certificate lasts, such as 12h or 30d (default a year)")
	require(cmd, "out")
	return clientCommand(cmd, func(s *session, args []string) error {
		request.Name = args[0]
		identity, err := enroll.Issue(s.Context(), s, request, out)
		if err != nil {
			return err
		}
		return show(cmd, identity, func(w io.Writer) {
			say(w, "Issued %s@%s. Use it with --creds, or:", identity.Name, identity.Region)
			say(w, "  export REACH_CREDS=%s", shellquote.Join(identity.Dir))
		})
	})
}
