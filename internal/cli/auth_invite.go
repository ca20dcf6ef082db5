package cli

import (
	"cmp"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/enroll"
	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/invite"
	"github.com/agent-reach/reach/transport/wire"
)

func authInviteCommand() *cobra.Command {
	var request wire.InviteRequest
	cmd := &cobra.Command{
		Use:   "invite NAME",
		Short: "Make a one-time code with which a machine enrols itself",
		Long: `Make a code for ` + "`reach auth join`" + `. This needs the admin role. The code works once and
is shown only now. ` + "`reach auth revoke NAME`" + ` voids it.`,
		Example: `  reach auth invite warehouse --provide 'stock*' --ttl 2h`,
		Args:    arguments(1, 1),
	}
	addGrantFlags(cmd, &request.Grants)
	cmd.Flags().Var((*durationFlag)(&request.TTL), "ttl", "how long the code can be used, up to 30d (default 24h)")
	return clientCommand(cmd, func(s *session, args []string) error {
		request.Name = args[0]
		invitation, err := ask[wire.Invitation](s, wire.MethodInvite, request)
		if err != nil {
			return err
		}
		return show(cmd, invitation, func(w io.Writer) {
			say(w, "Invited %s. The code works once, until %s. On the new machine, run:", invitation.Name, invitation.Expires.Format(time.RFC3339))
			say(w, "  reach auth join %s --out creds", invitation.Code)
		})
	})
}

func authJoinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "join CODE --out DIR",
		Short: "Enrol this machine with an invite code",
		Long: `Spend a code from ` + "`reach auth invite`" + ` and write a credentials folder. Nothing else is
needed: the code names the hubs and pins their root. The private key is made here
and is never sent. With - as CODE, it is read from standard input.`,
		Example: `  reach auth join - --out creds < code.txt`,
		Args:    arguments(1, 1),
	}
	out := addOutFlag(cmd)
	hubs := cmd.Flags().String("hub", "", "hub `addresses`, comma-separated (default: REACH_HUB_ADDR, then those in the code)")
	addJSONFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		code, err := readInviteCode(cmd, args[0])
		if err != nil {
			return err
		}
		addresses := []string{cmp.Or(*hubs, os.Getenv("REACH_HUB_ADDR"))}
		if *hubs == "" {
			addresses = append(addresses, code.Hubs...)
		}
		if code.Hubs, err = creds.ParseAddresses(addresses...); err != nil {
			return err
		}
		identity, err := enroll.Join(cmd.Context(), code, *out)
		if err != nil {
			return err
		}
		return showEnrolled(cmd, identity)
	}
	return cmd
}

func readInviteCode(cmd *cobra.Command, argument string) (invite.Code, error) {
	if argument != "-" {
		return invite.Parse(argument)
	}
	_, text, err := readInput(cmd, argument)
	if err != nil {
		return invite.Code{}, err
	}
	return invite.Parse(string(text))
}
