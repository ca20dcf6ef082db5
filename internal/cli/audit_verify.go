package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/internal/audit/trail"
	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/internal/fanout"
	"github.com/agent-reach/reach/transport/wire"
)

// verifiedLog is the verdict on one hub's log, or on a folder.
type verifiedLog struct {
	Log string `json:"log"`
	// Problem says why the log could not be checked.
	Problem string `json:"problem,omitempty"`
	audit.Report
}

func auditVerifyCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check that no record was edited, removed or moved",
		Long: `Have each hub of the region check its hash chain, or check a folder with no hub and
no credentials. It names the file and line of each fault, and fails if there is one.`,
		Example: `  reach audit verify
  reach audit verify --dir fed/us-1/data/audit`,
		Args: arguments(0, 0),
	}
	cmd.Flags().StringVar(&dir, "dir", "", "check this audit `folder`, or the one in this hub or data folder")
	return clientCommand(cmd, func(s *session, _ []string) error {
		verify := s.verifyHubs
		if dir != "" {
			verify = func() ([]verifiedLog, error) { return verifyFolder(dir) }
		}
		logs, err := display.Busy(cmd.ErrOrStderr(), "Verifying", verify)
		if err != nil {
			return err
		}
		verdict := auditVerdict(logs)
		return showVerdict(cmd, map[string]any{"ok": verdict == nil, "logs": logs}, func(w io.Writer) { describeVerified(w, logs) }, verdict)
	})
}

func verifyFolder(dir string) ([]verifiedLog, error) {
	for _, below := range []string{"data", "audit"} {
		if info, err := os.Stat(filepath.Join(dir, below)); err == nil && info.IsDir() {
			dir = filepath.Join(dir, below)
		}
	}
	report, err := audit.Verify(dir)
	return []verifiedLog{{Log: dir, Report: report}}, err
}

func (s *session) verifyHubs() ([]verifiedLog, error) {
	hubs, err := trail.Hubs(s.Context(), s)
	return fanout.Map(hubs, func(hub string) verifiedLog {
		log := verifiedLog{Log: hub}
		// Without the session's timeout: a full log takes minutes on a slow disk.
		if err := s.client.Request(s.Context(), wire.MethodAuditVerify, wire.AuditHub{Hub: hub}, &log.Report); err != nil {
			log.Problem = wire.Classify(err).Message
		}
		return log
	}), err
}

func auditVerdict(logs []verifiedLog) (err error) {
	for _, log := range logs {
		if log.Problem != "" {
			err = errors.Join(err, fmt.Errorf("could not check hub %s: %s; check its folder with --dir", log.Log, log.Problem))
		} else if !log.OK() {
			err = errors.Join(err, fmt.Errorf("the audit log of %s is not as it was written, first at %s; keep a copy of it as evidence", log.Log, log.Faults[0]))
		}
	}
	return err
}

func describeVerified(w io.Writer, logs []verifiedLog) {
	table := display.NewTable("LOG", "STATE", "RECORDS", "RETIRED", "CHAIN")
	for _, log := range logs {
		switch {
		case log.Problem != "":
			table.Add(log.Log, "not checked", "", "", "")
		case log.OK():
			table.Add(log.Log, "intact", log.Records, log.Retired, log.Chain)
		default:
			table.Add(log.Log, "damaged", log.Records, log.Retired, log.Chain)
		}
	}
	table.Print(w)
	for _, log := range logs {
		for _, fault := range log.Faults {
			say(w, "%s: %s", log.Log, fault)
		}
	}
}
