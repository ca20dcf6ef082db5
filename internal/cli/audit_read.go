package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/internal/audit/trail"
)

func auditExportCommand() *cobra.Command {
	var format, path string
	cmd := &cobra.Command{
		Use:   "export [SERVICE]",
		Short: "Write the region's records as JSON Lines or CSV",
		Long: `Write the records of all hubs of the region, in order of time. If a hub cannot be
read, the others' records are still written, the hub is named, and the command fails.`,
		Example: `  reach audit export --since 24h --status permission_denied
  reach audit export --since 2026-05-01 --until 2026-06-01 --service shipping -o may.csv`,
	}
	filter := addAuditFilter(cmd)
	cmd.Flags().StringVar(&format, "format", "", "`jsonl` or csv (default: csv for a .csv file, else jsonl)")
	cmd.Flags().StringVarP(&path, "out", "o", "-", "`file` to write, or - for standard output")
	return clientCommand(cmd, func(s *session, _ []string) error {
		sink, err := exportFormat(format, path)
		if err != nil {
			return err
		}
		// Asked first, so that a refusal leaves an earlier export as it is.
		hubs, err := trail.Hubs(s.Context(), s)
		if err != nil {
			return err
		}
		if path == "-" {
			return afterOutput(trail.Export(s.Context(), s, hubs, *filter, sink(cmd.OutOrStdout())))
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return fmt.Errorf("%w; choose another --out", err)
		}
		write, count := sink(file), 0
		err = s.busy("Exporting", func() error {
			return trail.Export(s.Context(), s, hubs, *filter, func(entries []audit.Entry) error {
				count += len(entries)
				return write(entries)
			})
		})
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		return show(cmd, map[string]any{"file": path, "records": count}, func(w io.Writer) { say(w, "Records written to %s: %d.", path, count) })
	})
}

func exportFormat(format, path string) (func(io.Writer) trail.Sink, error) {
	switch strings.ToLower(format) {
	case "":
		if strings.EqualFold(filepath.Ext(path), ".csv") {
			return trail.CSV, nil
		}
		return trail.JSONLines, nil
	case "jsonl", "json":
		return trail.JSONLines, nil
	case "csv":
		return trail.CSV, nil
	default:
		return nil, misuse("there is no format %q; write jsonl or csv", format)
	}
}

func auditTailCommand() *cobra.Command {
	var last int
	cmd := &cobra.Command{
		Use:   "tail [SERVICE]",
		Short: "Show the region's latest records, and follow until Ctrl-C",
		Example: `  reach audit tail
  reach audit tail -n 0 --status permission_denied --json`,
	}
	filter := addAuditFilter(cmd)
	cmd.Flags().IntVarP(&last, "last", "n", 10, "how many earlier records to show first")
	return clientCommand(cmd, func(s *session, _ []string) error {
		if last < 0 || last > audit.MaxLastEntries {
			return misuse("--last takes 0 to %d; for more, use `reach audit export`", audit.MaxLastEntries)
		}
		client, err := s.connect()
		if err != nil {
			return err
		}
		ctx, _, release := interrupts(cmd.Context())
		defer release()
		sink := trail.Text
		if wantsJSON(cmd) {
			sink = trail.JSONLines
		}
		return trail.Tail{
			Client: client, Filter: *filter, Last: last, Sink: sink(cmd.OutOrStdout()),
			Notify: func(news string) { say(cmd.ErrOrStderr(), "%s", news) },
		}.Run(ctx)
	})
}
