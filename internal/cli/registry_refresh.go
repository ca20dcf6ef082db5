package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/transport/wire"
)

func registryRefreshCommand() *cobra.Command {
	var request wire.RefreshRequest
	cmd := &cobra.Command{
		Use:   "refresh SERVICE",
		Short: "Fetch a service's schemas or operations again",
		Long: `Have the hub fetch a service's schema_url again, or ask its MCP server or A2A agent
what it offers. Changes apply at once. If that fails, what is stored keeps serving.`,
		Example: `  reach registry refresh inventory`,
		Args:    arguments(1, 1),
	}
	cmd.Flags().StringVar(&request.Version, "version", "", "only this `version` (default: all)")
	return orFlags(clientCommand(cmd, func(s *session, args []string) error {
		request.Service = args[0]
		refreshed, err := ask[wire.Refreshed](s, wire.MethodRefresh, request)
		if err != nil {
			return err
		}
		return show(cmd, refreshed, func(w io.Writer) {
			if len(refreshed.Versions) == 0 {
				say(w, "%s has no schema_url to fetch, and no mcp or a2a endpoint to ask. To change it, register its new definition.", refreshed.Service)
			}
			for _, v := range refreshed.Versions {
				if v.Changed {
					say(w, "Refreshed %s %s.", refreshed.Service, v.Version)
				} else {
					say(w, "%s %s is unchanged.", refreshed.Service, v.Version)
				}
				sayNotes(w, v.Notes)
			}
		})
	}), "service")
}
