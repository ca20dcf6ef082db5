package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/transport/wire"
)

func auditCommand() *cobra.Command {
	return group("audit", "Read and verify the audit log of a region", auditExportCommand(), auditTailCommand(), auditVerifyCommand())
}

// addAuditFilter gives cmd the flags that select records.
func addAuditFilter(cmd *cobra.Command) *wire.AuditFilter {
	filter, flags := new(wire.AuditFilter), cmd.Flags()
	flags.Var((*momentFlag)(&filter.Since), "since", "only records from this time on: 2026-05-01, 2026-05-01T12:00:00Z, or an age such as 2h or 7d")
	flags.Var((*momentFlag)(&filter.Until), "until", "only records before this time")
	flags.StringVar(&filter.From, "from", "", "only this `caller`, as name or name@region")
	flags.StringVar(&filter.From, "caller", "", "the same as --from")
	cmd.MarkFlagsMutuallyExclusive("from", "caller")
	flags.StringVar(&filter.Service, "service", "", "in place of the argument SERVICE: only calls to it")
	flags.StringVar(&filter.Status, "status", "", "only this `status`: ok, or an error's reason such as permission_denied")
	cmd.Args = cobra.MatchAll(arguments(0, 1), func(_ *cobra.Command, args []string) error {
		if len(args) > 0 && filter.Service != "" {
			return errors.New("name the service once: as the argument, or with --service")
		} else if len(args) > 0 {
			filter.Service = args[0]
		}
		if !filter.Until.IsZero() && !filter.Since.Before(filter.Until) {
			return errors.New("--since must be earlier than --until")
		}
		return nil
	})
	return filter
}

// momentFlag reads a time, in UTC unless it names its zone, or a duration before now.
type momentFlag time.Time

func (m *momentFlag) Set(text string) error {
	var age durationFlag
	if age.Set(text) == nil {
		*m = momentFlag(time.Now().Add(-time.Duration(age)))
		return nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if moment, err := time.Parse(layout, text); err == nil {
			*m = momentFlag(moment)
			return nil
		}
	}
	return errors.New("write a time such as 2026-05-01 or 2026-05-01T12:00:00Z, or an age such as 30m, 2h or 7d")
}

func (m *momentFlag) String() string {
	if time.Time(*m).IsZero() {
		return ""
	}
	return time.Time(*m).Format(time.RFC3339)
}

func (*momentFlag) Type() string { return "time" }
