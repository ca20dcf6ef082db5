// Package command is the command line of the reachlet program.
package command

import (
	"cmp"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/reachlet/config"
	"github.com/agent-reach/reach/internal/version"
)

// Main runs the program and returns its exit status.
func Main() int {
	root := &cobra.Command{
		Use:   "reachlet",
		Short: "Use Agent-Reach from any program, with plain HTTP",
		Long: `A reachlet runs beside your program. It provides local HTTP services through one
outbound connection, and lends its identity to local callers on /rpc, /ws and /route.`,
		Example:       "  reachlet start --config reach.yaml",
		Version:       version.Current(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(startCommand(), validateCommand(), importCommand(), &cobra.Command{
		Use:   "version",
		Short: "Print this program's version",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintf(cmd.OutOrStdout(), "reachlet %s %s %s/%s\n", version.Current(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	})
	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "reachlet:", err)
		return 1
	}
	return 0
}

func addConfigFlag(cmd *cobra.Command, path *string, fallback string) {
	cmd.Flags().StringVarP(path, "config", "c", fallback, "the configuration `file`, in YAML or JSON")
	cobra.CheckErr(cmd.MarkFlagFilename("config", "yaml", "yml", "json"))
}

func validateCommand() *cobra.Command {
	var source config.Source
	cmd := &cobra.Command{
		Use:   "validate",
		Short: "Check a configuration, without connecting",
		Long: `Check a configuration and the secrets that it names, and list its services.
Grants and adapters are checked by the hub, when the reachlet registers.`,
		Example: "  reachlet validate --config reach.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := config.Load(source)
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			fmt.Fprintf(out, "The configuration is valid. The local API is on %s.\n", c.Listen)
			for _, s := range c.Services {
				fmt.Fprintf(out, "  %s %s, namespace %q, at %s:", s.Service, s.Version, s.Namespace, s.Address())
				if s.Transport.DescribesItself() {
					fmt.Fprintln(out, " the operations that it describes")
					continue
				}
				for _, operation := range s.Capabilities {
					fmt.Fprint(out, " ", operation.Name)
				}
				fmt.Fprintln(out)
			}
			return nil
		},
	}
	addConfigFlag(cmd, &source.File, "reach.yaml")
	return cmd
}

// withEnvironment fills in what no flag has set. The credentials' variables are read with the credentials.
func withEnvironment(source config.Source) config.Source {
	source.Hub, source.NodeID = cmp.Or(source.Hub, os.Getenv("REACH_HUB_ADDR")), os.Getenv("REACH_NODE_ID")
	return source
}
