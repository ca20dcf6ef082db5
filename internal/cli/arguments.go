package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// arguments accepts from least to most arguments, and otherwise shows the usage line.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; write: %s", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("%q is one argument too many; write: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

// orFlags lets flags stand in for a finished command's first arguments, in
// their order. The command sees only arguments.
func orFlags(cmd *cobra.Command, names ...string) *cobra.Command {
	for i, name := range names {
		cmd.Flags().String(name, "", "in place of the argument "+placeholders(cmd)[i])
	}
	return takingFlags(cmd, names)
}

// takingFlags passes the values of the named flags to cmd as its first arguments.
func takingFlags(cmd *cobra.Command, names []string) *cobra.Command {
	if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error { return check(cmd, withFlags(cmd, args, names)) }
	}
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return run(cmd, withFlags(cmd, args, names)) }
	return cmd
}

func withFlags(cmd *cobra.Command, args, names []string) []string {
	args = slices.Clone(args)
	for i, name := range names {
		if flag := cmd.Flag(name); flag != nil && flag.Changed {
			args = slices.Insert(args, min(i, len(args)), flag.Value.String())
		}
	}
	return args
}

func require(cmd *cobra.Command, flag string) {
	_ = cmd.MarkFlagRequired(flag) // fails only if there is no such flag
}

// checkFlags says what is wrong with a command's flags, taken together.
func checkFlags(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		switch kind, _ := pflag.UnquoteUsage(flag); {
		case err != nil:
		case !flag.Changed && flag.Annotations[cobra.BashCompOneRequiredFlag] != nil:
			err = fmt.Errorf("--%s is missing; write: %s", flag.Name, cmd.UseLine())
		case flag.Changed && (kind == "folder" || kind == "file") && flag.Value.String() == "":
			// --out "$UNSET" would mean the working directory, and --creds "$UNSET" some other identity.
			err = fmt.Errorf("--%s is empty; give it a %s", flag.Name, kind)
		}
	})
	if err != nil {
		return err
	}
	return cmd.ValidateFlagGroups()
}

// usageError is a fault in the command line that only the command's action can see.
type usageError struct{ error }

func misuse(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
