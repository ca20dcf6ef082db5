package cli

import "github.com/spf13/cobra"

func traceCommand() *cobra.Command {
	return group("trace_view", "Show one trace")
}
