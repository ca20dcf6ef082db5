package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/internal/doctor"
)

func doctorCommand() *cobra.Command {
	var (
		config  string
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:   "doctor [--config FILE]",
		Short: "Find out what does not work, or soon will not",
		Long: `Check the credentials, the clock, each protocol on the way to each hub, and what the
hubs say of Raft, gossip, QUIC, audit, certificates and other regions. Any identity
may run it, and no hub need be up. It fails if a check fails, but not for a warning.

With --config, check a hub's own files and ports before it starts.`,
		Example: `  reach doctor
  reach doctor --creds fed/admin/eu --json
  reach doctor --config fed/us-1/hub.yaml`,
		Args: arguments(0, 0),
	}
	cmd.Flags().StringVar(&config, "config", "", "check the hub of this hub.yaml `file` instead")
	cmd.Flags().Var((*durationFlag)(&timeout), "timeout", fmt.Sprintf("how long each step waits for an answer (default %s)", doctor.DefaultTimeout))
	return clientCommand(cmd, func(s *session, _ []string) error {
		if config != "" && s.credsDir+s.hubs != "" {
			return misuse("--config checks a hub's own files; leave out --creds and --hub")
		}
		report, _ := display.Busy(cmd.ErrOrStderr(), "Checking", func() (doctor.Report, error) {
			if config != "" {
				return doctor.ExamineHub(s.Context(), config, timeout), nil
			}
			return doctor.Examine(s.Context(), doctor.Options{Creds: s.credsDir, Hubs: s.namedHubs(), Timeout: timeout}), nil
		})
		var verdict error
		if failed := report.Count(doctor.Fail); failed > 0 {
			verdict = fmt.Errorf("checks failed: %d of %d; start with the first", failed, len(report))
		}
		return showVerdict(cmd, map[string]any{"ok": verdict == nil, "checks": report}, func(w io.Writer) { describeChecks(w, report) }, verdict)
	})
}

func describeChecks(w io.Writer, report doctor.Report) {
	table := display.NewTable("STATUS", "CHECK", "SUBJECT", "DETAIL")
	for _, check := range report {
		table.Add(check.Grade, check.Name, check.Subject, strings.TrimSuffix(check.Detail+"; "+check.Next, "; "))
	}
	table.Print(w)
	if report.Count(doctor.Fail) == 0 {
		say(w, "No check failed. Warnings: %d.", report.Count(doctor.Warn))
	}
}
