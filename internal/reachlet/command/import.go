package command

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/atomicfile"
	"github.com/agent-reach/reach/internal/reachlet/mcpimport"
)

func importCommand() *cobra.Command {
	var path string
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Add the servers in an MCP client's settings to a configuration",
		Long: `Add each server under mcpServers or servers in FILE to the configuration, which
is created if it is missing. What is there stays, and so does a service that has a
server's name. Only its owner can read a new file, since it may hold keys.`,
		Example: `  reachlet import claude_desktop_config.json
  reachlet import .vscode/mcp.json --config reach.yaml --dry-run`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			outcome, err := importFile(args[0], path)
			if err != nil {
				return err
			}
			for _, note := range outcome.Notes {
				fmt.Fprintln(cmd.ErrOrStderr(), note)
			}
			switch out := cmd.OutOrStdout(); {
			case dryRun:
				_, err = out.Write(outcome.Config)
			case len(outcome.Added) == 0:
				fmt.Fprintf(out, "Nothing was added to %s.\n", path)
			default:
				if err = atomicfile.Edit(path, outcome.Config); err == nil {
					fmt.Fprintf(out, "Added to %s: %s.\nThe reachlet's identity needs --provide for each. Then run `reachlet start --config %[1]s`.\n",
						path, strings.Join(outcome.Added, ", "))
				}
			}
			return err
		},
	}
	addConfigFlag(cmd, &path, "reach.yaml")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the new configuration, and write nothing")
	return cmd
}

func importFile(settingsPath, configPath string) (mcpimport.Outcome, error) {
	settings, err := os.ReadFile(settingsPath)
	if err != nil {
		return mcpimport.Outcome{}, err
	}
	dir, err := filepath.Abs(filepath.Dir(settingsPath))
	if err != nil {
		return mcpimport.Outcome{}, err
	}
	config, err := os.ReadFile(configPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return mcpimport.Outcome{}, err
	}
	return mcpimport.Import(settings, dir, config)
}
