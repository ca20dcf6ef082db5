package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

func secretCommand() *cobra.Command {
	return group("secret", "Store the credentials that hubs use upstream", secretSetCommand(), secretListCommand(), secretDeleteCommand())
}

func secretSetCommand() *cobra.Command {
	var (
		setting wire.SecretSetting
		path    string
	)
	cmd := &cobra.Command{
		Use:   "set SECRET_ID --service SERVICE --host HOST --from-file FILE",
		Short: "Store or replace a secret, for one service and one host",
		Long: `Store a token, a password, a PEM certificate with its key, or the PEM roots of a
private CA. A definition names it as auth.secret_id, auth.cert_id or transport.ca_id.
Hubs use it only for that service and host, from the next call on, and never show it.
This needs the admin role.`,
		Example: `  reach secret set ship-token --service shipping --host ship.internal --from-file token.txt
  cat client.crt client.key | reach secret set ship-client --service shipping --host ship.internal:8443 --from-file -
  reach secret set crm-client --service crm --host https://crm.internal --token-host https://login.internal --from-file secret.txt`,
		Args: arguments(1, 1),
	}
	flags := cmd.Flags()
	flags.StringVar(&setting.Service, "service", "", "the `service` that may use it")
	flags.StringVar(&setting.Host, "host", "", "the endpoint's `host` or host:port; begin with https:// to insist on TLS")
	flags.StringVar(&setting.TokenHost, "token-host", "", "for oauth2, the `host` of token_url (default: --host)")
	flags.StringVar(&path, "from-file", "", "`file` that holds the value, or - for standard input")
	require(cmd, "service")
	require(cmd, "host")
	require(cmd, "from-file")
	return clientCommand(cmd, func(s *session, args []string) error {
		name, file, err := readInput(cmd, path)
		if err != nil {
			return err
		}
		setting.ID = args[0]
		if setting.Value, err = egress.SecretText(file); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		info, err := ask[wire.SecretInfo](s, wire.MethodSecretSet, setting)
		if err != nil {
			return err
		}
		return show(cmd, info, func(w io.Writer) { say(w, "Set the secret %s for %s at %s.", info.ID, info.Service, info.Host) })
	})
}

func secretListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the region's secrets, without their values",
		Example: "  reach secret list --creds fed/admin/us",
		Args:    arguments(0, 0),
	}
	return clientCommand(cmd, func(s *session, _ []string) error {
		list, err := ask[wire.SecretList](s, wire.MethodSecretList, nil)
		if err != nil {
			return err
		}
		return show(cmd, list, func(w io.Writer) { describeSecrets(w, list.Secrets) })
	})
}

func describeSecrets(w io.Writer, secrets []wire.SecretInfo) {
	if len(secrets) == 0 {
		say(w, "This region has no secrets. `reach secret set` stores one.")
		return
	}
	table := display.NewTable("ID", "SERVICE", "HOST", "TOKEN HOST", "SET", "BY")
	for _, s := range secrets {
		table.Add(s.ID, s.Service, s.Host, s.TokenHost, s.SetAt.Format(time.RFC3339), s.SetBy)
	}
	table.Print(w)
}

func secretDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "delete SECRET_ID",
		Short:   "Delete a secret; calls that need it fail from then on",
		Example: "  reach secret delete ship-token",
		Args:    arguments(1, 1),
	}
	return clientCommand(cmd, func(s *session, args []string) error {
		secret := wire.SecretRef{ID: args[0]}
		if err := s.Request(s.Context(), wire.MethodSecretDelete, secret, nil); err != nil {
			return err
		}
		return show(cmd, secret, func(w io.Writer) { say(w, "Deleted the secret %s.", secret.ID) })
	})
}
