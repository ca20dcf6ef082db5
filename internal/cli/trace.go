package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/trace"
	"github.com/agent-reach/reach/transport/wire"
)

func traceCommand() *cobra.Command {
	var query wire.TraceQuery
	cmd := &cobra.Command{
		Use:     "trace_view TRACE_ID",
		Aliases: []string{"trace"},
		Short:   "Show the calls of one trace, from all regions, as a tree",
		Long: `Show each call of a trace with its hops, attempts, rules and nested calls. START
counts from the first call, by each hub's own clock. A call appears once it has ended.

It needs the role admin or auditor in a region that the trace passed through.`,
		Example: `  reach trace_view --trace-id t-1
  reach trace t-1 --payloads
  reach trace t-1 --json`,
		Args: arguments(1, 1),
	}
	cmd.Flags().BoolVar(&query.Payloads, "payloads", false, "show the payloads and responses of services that record samples")
	return orFlags(clientCommand(cmd, func(s *session, args []string) error {
		query.TraceID = args[0]
		found, err := ask[wire.Trace](s, wire.MethodTrace, query)
		if err != nil {
			return err
		}
		if len(found.Calls) == 0 {
			missing := fmt.Sprintf("no call with the trace id %q has ended in region %s; check the id, or use the credentials of a region that it passed through",
				query.TraceID, s.client.Hello().Region)
			return errors.New(strings.Join(append([]string{missing}, trace.Gaps(found.TraceGaps)...), "\n"))
		}
		return show(cmd, found, func(w io.Writer) { trace.Print(w, found, "") })
	}), "trace-id")
}
