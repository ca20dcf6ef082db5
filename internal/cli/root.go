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
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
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
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), refuseEmptyPaths(cmd))
		understood = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case understood:
		printError(cmd, err, nextStep(err))
		return exitFailure
	default:
		printError(cmd, err, fmt.Sprintf("See `%s --help`.", cmd.CommandPath()))
		return exitUsage
	}
}

func newRoot() *cobra.Command {
	root := group("reach", "Agent-Reach lets agents and tools find and call each other",
		applyCommand(),
		approvalsCommand(),
		auditCommand(),
		authCommand(),
		caCommand(),
		callCommand(),
		clusterCommand(),
		devCommand(),
		federationCommand(),
		hubCommand(),
		initCommand(),
		mcpCommand(),
		pingCommand(),
		policyCommand(),
		registryCommand(),
		secretCommand(),
		traceCommand(),
		versionCommand(),
	)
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
		RunE:                       func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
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

// arguments accepts from least to most arguments, and otherwise shows the usage line.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("wrong number of arguments (%d); write: %s", len(args), cmd.UseLine())
		}
		return nil
	}
}

func require(cmd *cobra.Command, flag string) {
	_ = cmd.MarkFlagRequired(flag) // fails only if there is no such flag
}

// refuseEmptyPaths catches --out "$UNSET", which would mean the working
// directory, and --creds "$UNSET", which would mean some other identity.
func refuseEmptyPaths(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if kind, _ := pflag.UnquoteUsage(flag); (kind == "folder" || kind == "file") && flag.Value.String() == "" {
			err = fmt.Errorf("--%s is empty; give it a %s", flag.Name, kind)
		}
	})
	return err
}
