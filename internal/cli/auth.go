package cli

import (
	"io"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/enroll"
	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/transport/wire"
)

func authCommand() *cobra.Command {
	return group("auth", "Manage identities",
		authGrantCommand(), authInviteCommand(), authIssueCommand(), authJoinCommand(), authListCommand(), authRevokeCommand(),
		authStatusCommand(), authTOTPCommand())
}

func authIssueCommand() *cobra.Command {
	var (
		request   wire.IssueRequest
		ifMissing bool
	)
	cmd := &cobra.Command{
		Use:   "issue NAME --out DIR",
		Short: "Make an identity and write its credentials",
		Long: `Make an identity in the hub's region and write its credentials folder. This needs
the admin role. The private key is made here and is never sent.

For a name that exists, this adds credentials for a replica. Earlier credentials
stay valid, and all of them share the name's grants.`,
		Example: `  reach auth issue checkout --out checkout-creds --creds fed/admin/us
  reach auth issue warehouse --out wh --provide 'stock*' --endpoint '*.wh.internal'
  reach auth issue notebook --out nb --bearer --ttl 7d`,
		Args: arguments(1, 1),
	}
	out := addOutFlag(cmd)
	addGrantFlags(cmd, &request.Grants)
	cmd.Flags().BoolVar(&request.Bearer, "bearer", false, "make a token that works alone, for a client that cannot present a certificate")
	cmd.Flags().Var((*durationFlag)(&request.TTL), "ttl", "how long it lasts, such as 12h or 30d (default a year, and 30d for a bearer token)")
	cmd.Flags().BoolVar(&ifMissing, "if-missing", false, "succeed and change nothing if --out has this name's credentials already")
	return clientCommand(cmd, func(s *session, args []string) error {
		request.Name = args[0]
		if kept, err := creds.Load(*out); ifMissing && err == nil && kept.Name() == request.Name {
			return show(cmd, map[string]any{"name": kept.Name(), "region": kept.Region(), "dir": kept.Dir(), "kept": true}, func(w io.Writer) {
				say(w, "Kept the credentials of %s@%s in %s.", kept.Name(), kept.Region(), kept.Dir())
			})
		}
		identity, err := enroll.Issue(s.Context(), s, request, *out)
		if err != nil {
			return err
		}
		return showEnrolled(cmd, identity)
	})
}

func addOutFlag(cmd *cobra.Command) *string {
	out := cmd.Flags().String("out", "", "`folder` for the new credentials; nothing in it is overwritten")
	require(cmd, "out")
	return out
}

func addGrantFlags(cmd *cobra.Command, grants *wire.Grants) {
	flags := cmd.Flags()
	flags.StringSliceVar(&grants.Provide, "provide", nil, "`pattern` of service names and shared ids it may provide, besides its own name at home; repeatable")
	flags.StringSliceVar(&grants.Roles, "role", nil, "`role`: agent, approver, auditor or admin; repeatable")
	flags.StringSliceVar(&grants.Endpoints, "endpoint", nil, "`pattern` of hosts that hubs may dial for it; repeatable")
	flags.BoolVar(&grants.JQ, "jq", false, "let it register jq adapters, whose memory a hub cannot cap")
}

func showEnrolled(cmd *cobra.Command, identity enroll.Identity) error {
	return show(cmd, identity, func(w io.Writer) {
		say(w, "Issued %s@%s, with %s.", identity.Name, identity.Region, grantsInWords(identity.Grants))
		if identity.Replica {
			say(w, "The name had credentials already. They stay valid and share these grants.")
		}
		if identity.Bearer {
			say(w, "The token works alone until %s and is not renewed. Keep it as you would a password.", identity.ValidUntil.Format(time.RFC3339))
		}
		say(w, "Use it with --creds, or:")
		say(w, "  export REACH_CREDS=%s", shellquote.Join(identity.Dir))
	})
}

// grantsInWords writes grants as the flags that give them.
func grantsInWords(grants wire.Grants) string {
	if grants.Count() == 0 {
		return "no grants"
	}
	var words []string
	add := func(flag string, values []string) {
		if len(values) > 0 {
			words = append(words, flag, strings.Join(values, ","))
		}
	}
	add("--role", grants.Roles)
	add("--provide", grants.Provide)
	add("--endpoint", grants.Endpoints)
	if grants.JQ {
		words = append(words, "--jq")
	}
	return strings.Join(words, " ")
}
