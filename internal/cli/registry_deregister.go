package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/transport/wire"
)

func registryDeregisterCommand() *cobra.Command {
	var what wire.Deregistration
	cmd := &cobra.Command{
		Use:   "deregister SERVICE",
		Short: "Remove a service, one of its versions, or one endpoint",
		Long: `Remove a service from this region, or only one version or endpoint of it. An agent
that is still connected gets no more calls, but registers again when it next
connects: stop it, or withdraw its grant.`,
		Example: `  reach registry deregister shipping
  reach registry deregister shipping --version 2.0.0
  reach registry deregister shipping --instance 3fa85f6457174562`,
		Args: arguments(0, 1),
	}
	cmd.Flags().StringVar(&what.Version, "version", "", "remove only this version")
	cmd.Flags().StringVar(&what.Instance, "instance", "", "remove only the endpoint with this `id`")
	return orFlags(clientCommand(cmd, func(s *session, args []string) error {
		if len(args) > 0 {
			what.Service = args[0]
		} else if what.Instance == "" {
			return misuse("name the service to remove, or one endpoint with --instance")
		}
		if err := s.Request(s.Context(), wire.MethodDeregister, what, nil); err != nil {
			return err
		}
		return show(cmd, what, func(w io.Writer) { say(w, "Removed %s.", what) })
	}), "service")
}
