// Package cli is the reach command. Each command group has a file of its own,
// and a line in newRoot. A command that talks to a hub is made with
// clientCommand, whose session connects and prints.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// Main runs the process's command line and returns its exit status.
func Main() int { return Run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr) }

// Run runs one command and returns its exit status: 1 if it failed, and 2 if
// the command line was wrong.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root, understood := newRoot(), false
	root.SetArgs(append([]string{}, args...)) // cobra takes nil to mean os.Args
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := checkFlags(cmd)
		understood = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if _, misused := errors.AsType[usageError](err); understood && !misused {
		printError(cmd, err, nextStep(err))
		return exitFailure
	}
	if slices.Contains(args, "--json") { // The fault may have kept it from being read.
		_ = cmd.Flags().Set("json", "true") // fails only if there is no such flag
	}
	printError(cmd, err, fmt.Sprintf("See `%s --help`.", cmd.CommandPath()))
	return exitUsage
}

func newRoot() *cobra.Command {
	root := group("reach", "Agent-Reach lets agents and tools find and call each other", versionCommand())
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	section("Start here", devCommand(), uiCommand(), doctorCommand())
	section("Find and call", callCommand(), orFlags(pingCommand(), "service"), benchCommand(), registryCommand(), traceCommand(), mcpCommand())
	section("Govern", applyCommand(), approvalsCommand(), auditCommand(), authCommand(), policyCommand(), secretCommand())
	section("Run hubs", caCommand(), clusterCommand(), federationCommand(), hubCommand(), initCommand(), installKeysCommand(), probeCommand())
	addCompletions(root)
	root.Example = `  reach dev                                  # two local regions with demo agents
  reach call order place '{"user_id": 42}'   # in another terminal`
	root.Version = currentBuild().Version
	root.SilenceErrors, root.SilenceUsage = true, true
	return root
}

// group makes a command that only holds others. Unlike cobra's default, it
// fails on a name that is not one of them.
func group(name, summary string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:                        name,
		Short:                      summary,
		SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if wantsJSON(cmd) {
				return misuse("name a command after %s", cmd.CommandPath())
			}
			return cmd.Help()
		},
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return fmt.Errorf("unknown command %q; did you mean %s?", args[0], strings.Join(near, " or "))
			}
			return fmt.Errorf("unknown command %q", args[0])
		},
	}
	// A mistyped command is the fault to report, not the flags that follow it.
	cmd.Flags().SetInterspersed(false)
	// Known here, --json may stand before the command that takes it.
	addJSONFlag(cmd)
	cmd.Flag("json").Hidden = true
	cmd.AddCommand(commands...)
	return cmd
}
