package cli

import (
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/transport/wire"
)

func authGrantCommand() *cobra.Command {
	var request wire.GrantRequest
	cmd := &cobra.Command{
		Use:   "grant NAME[@HOME]",
		Short: "Give or withdraw roles and rights to provide",
		Long: `Change what an identity, or a visitor from another region, may do in the hub's
region. This needs the admin role, and takes effect on open connections too.`,
		Example: `  reach auth grant ann --role approver
  reach auth grant warehouse@eu --provide 'stock*'
  reach auth grant warehouse --endpoint '*.wh.internal' --remove`,
		Args: arguments(1, 1),
	}
	addGrantFlags(cmd, &request.Grants)
	cmd.Flags().BoolVar(&request.Remove, "remove", false, "withdraw these grants")
	cmd.Flags().BoolVar(&request.Unban, "unban", false, "let a banned visitor in again")
	return clientCommand(cmd, func(s *session, args []string) error {
		if request.Count() == 0 && !request.Unban {
			return misuse("say what to grant, with --role, --provide, --endpoint, --jq or --unban")
		}
		request.Name = args[0]
		status, err := ask[wire.IdentityStatus](s, wire.MethodGrant, request)
		if err != nil {
			return err
		}
		return show(cmd, status, func(w io.Writer) { say(w, "%s now has %s.", status.Name, grantsInWords(status.Grants)) })
	})
}

func authRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke NAME[@HOME]",
		Short: "Void an identity's credentials everywhere, or ban a visitor here",
		Long: `Void all credentials, invites and grants of a name, remove its endpoints and end
its connections, in every region. This needs the admin role. Regions that cannot
be reached are named, and catch up by themselves. The name can be issued again.

For another region's identity, this bans it from the hub's region only.`,
		Example: `  reach auth revoke checkout
  reach auth revoke scraper@eu`,
		Args: arguments(1, 1),
	}
	return clientCommand(cmd, func(s *session, args []string) error {
		revoked, err := ask[wire.Revoked](s, wire.MethodRevoke, wire.RevokeRequest{Name: args[0]})
		if err != nil {
			return err
		}
		return show(cmd, revoked, func(w io.Writer) {
			if revoked.State == wire.IdentityBanned {
				say(w, "Banned %s from this region. `reach auth grant %[1]s --unban` lets it in again.", revoked.Name)
				return
			}
			say(w, "Revoked %s in %s.", revoked.Name, strings.Join(append([]string{"this region"}, revoked.Reached...), " and in "))
			if len(revoked.Unreached) > 0 {
				say(w, "Not reached: %s. It may still work there until they hear from this region.", strings.Join(revoked.Unreached, ", "))
			}
		})
	})
}

func authListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the region's identities, their grants and open invites",
		Long:    "List the identities of the hub's region, the visitors that it has granted something or\nbanned, and the open invites. This needs the admin or auditor role.",
		Example: `  reach auth list --json`,
		Args:    arguments(0, 0),
	}
	return clientCommand(cmd, func(s *session, _ []string) error {
		all, err := listIdentities(s)
		if err != nil {
			return err
		}
		return show(cmd, all, func(w io.Writer) { printIdentities(w, all) })
	})
}

// listIdentities gathers every page into one.
func listIdentities(s *session) (wire.IdentityPage, error) {
	all, err := ask[wire.IdentityPage](s, wire.MethodIdentities, wire.IdentityQuery{})
	for err == nil && all.NextCursor != "" {
		var page wire.IdentityPage
		page, err = ask[wire.IdentityPage](s, wire.MethodIdentities, wire.IdentityQuery{Cursor: all.NextCursor})
		all.Identities, all.NextCursor = append(all.Identities, page.Identities...), page.NextCursor
	}
	return all, err
}

func printIdentities(w io.Writer, all wire.IdentityPage) {
	table := display.NewTable("NAME", "ROLES", "PROVIDE", "ENDPOINTS", "JQ", "STATE")
	add := func(name string, g wire.Grants, state string) {
		jq := ""
		if g.JQ {
			jq = "yes"
		}
		table.Add(name, strings.Join(g.Roles, ","), strings.Join(g.Provide, ","), strings.Join(g.Endpoints, ","), jq, state)
	}
	for _, identity := range all.Identities {
		add(identity.Name, identity.Grants, identity.State)
	}
	for _, invitation := range all.Invites {
		add(invitation.Name, invitation.Grants, "invited until "+invitation.Expires.Format(time.RFC3339))
	}
	table.Print(w)
}
