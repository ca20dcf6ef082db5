package cli

import (
	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/dev"
)

func devCommand() *cobra.Command {
	var once bool
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run two local regions with demo agents, with no set-up",
		Long: `Run two regions of three hubs and a reachlet on loopback, with the same code and security
as in production. Make one nested call across the regions, print lines to paste, and stay up.

State and ports are kept between runs, in REACH_DEV_DIR or else in reach/dev in
your configuration folder. Clients given no credentials use its identity.`,
		Example: `  reach dev
  reach dev --once`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, _, release := interrupts(cmd.Context())
			defer release()
			if once {
				return dev.Once(ctx, cmd.OutOrStdout())
			}
			return dev.Run(ctx, cmd.OutOrStdout())
		},
	}
	cmd.Flags().BoolVar(&once, "once", false, "use a temporary folder, and exit after the call")
	return cmd
}
