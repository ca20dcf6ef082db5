package trail

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/internal/cli/display"
)

const stampLayout = "2006-01-02T15:04:05.000000Z07:00"

// JSONLines writes records exactly as they are stored.
func JSONLines(w io.Writer) Sink {
	return lines(w, func(e *audit.Entry) string { return string(e.Raw) })
}

// Text writes a line for people about each record.
func Text(w io.Writer) Sink {
	return lines(w, func(e *audit.Entry) string {
		what := "→ " + e.Capability
		if e.Action != "" {
			what = strings.TrimSpace(e.Action + " " + e.Target)
		}
		fields := []string{e.Time.Format(stampLayout), e.Hub, e.From + " " + what, e.Status, display.Milliseconds(audit.Millis(e.CostMS))}
		if e.Count > 0 {
			fields = append(fields, fmt.Sprintf("%d times", e.Count))
		}
		if len(e.Rules) > 0 {
			fields = append(fields, "rules "+strings.Join(e.Rules, ", "))
		}
		if e.TraceID != "" {
			fields = append(fields, "trace "+e.TraceID)
		}
		return display.Escape(strings.Join(fields, "  "))
	})
}

func lines(w io.Writer, format func(*audit.Entry) string) Sink {
	out := bufio.NewWriter(w)
	return func(entries []audit.Entry) error {
		for i := range entries {
			fmt.Fprintln(out, format(&entries[i]))
		}
		return out.Flush()
	}
}

// CSV writes a row of headings, and then a row for each record.
func CSV(w io.Writer) Sink {
	out := csv.NewWriter(w)
	var row []string
	for _, c := range cells(&audit.Entry{}) {
		row = append(row, c.heading)
	}
	_ = out.Write(row) // A failure is kept for out.Error.
	return func(entries []audit.Entry) error {
		for i := range entries {
			for column, c := range cells(&entries[i]) {
				row[column] = asText(c.value)
			}
			_ = out.Write(row)
		}
		out.Flush()
		return out.Error()
	}
}

type cell struct{ heading, value string }

func cells(e *audit.Entry) []cell {
	var attempts []byte
	if len(e.Attempts) > 0 {
		attempts, _ = json.Marshal(e.Attempts) // They were read from JSON.
	}
	return []cell{
		{"ts", e.Time.Format(stampLayout)}, {"request_id", e.RequestID}, {"trace_id", e.TraceID},
		{"from", e.From}, {"to", e.To}, {"capability", e.Capability}, {"status", e.Status},
		{"cost_ms", strconv.FormatFloat(e.CostMS, 'f', 3, 64)}, {"region", e.Region}, {"hub", e.Hub},
		{"operation", e.Operation}, {"version", e.Version}, {"intent", e.Intent}, {"via", e.Via},
		{"forwarded", strconv.FormatBool(e.Forwarded)}, {"executed", e.Executed}, {"detail", e.Detail},
		{"rules", strings.Join(e.Rules, "; ")}, {"attempts", string(attempts)},
		{"action", e.Action}, {"target", e.Target}, {"count", strconv.FormatUint(cmp.Or(e.Count, 1), 10)},
		{"payload_size", strconv.Itoa(e.PayloadSize)}, {"payload_digest", e.PayloadDigest}, {"payload", string(e.Payload)},
		{"response_size", strconv.Itoa(e.ResponseSize)}, {"response_digest", e.ResponseDigest}, {"response", string(e.Response)},
		{"span", e.Span}, {"parent", e.Parent}, {"seq", strconv.FormatUint(e.Seq, 10)},
	}
}

// asText keeps a spreadsheet from running a cell as a formula, and a terminal from acting on it.
func asText(value string) string {
	value = display.Escape(value)
	if start := strings.TrimLeftFunc(value, unicode.IsSpace); strings.IndexAny(start, "=+-@＝＋－＠") == 0 {
		return "'" + value
	}
	return value
}
