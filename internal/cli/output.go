package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/transport/wire"
)

func addJSONFlag(cmd *cobra.Command) {
	cmd.Flags().Bool("json", false, "print JSON for scripts, errors included")
}

func wantsJSON(cmd *cobra.Command) bool {
	on, _ := cmd.Flags().GetBool("json") // false for a command without the flag
	return on
}

// show prints a command's result: value under --json, else what forPeople writes.
func show(cmd *cobra.Command, value any, forPeople func(w io.Writer)) error {
	var out bytes.Buffer
	if wantsJSON(cmd) {
		if err := json.MarshalWrite(&out, value, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), json.Deterministic(true)); err != nil {
			return err
		}
		out.WriteByte('\n')
	} else {
		forPeople(&out)
	}
	_, err := out.WriteTo(cmd.OutOrStdout())
	return err
}

// shownError is a failure whose account is on stdout already.
type shownError struct{ error }

func (e shownError) Unwrap() error { return e.error }

// afterOutput keeps err off stdout, where under --json the result stays the only value.
func afterOutput(err error) error {
	if err == nil {
		return nil
	}
	return shownError{err}
}

// showVerdict is [show] for a result that may amount to a failure.
func showVerdict(cmd *cobra.Command, value any, forPeople func(w io.Writer), verdict error) error {
	if err := show(cmd, value, forPeople); err != nil {
		return err
	}
	return afterOutput(verdict)
}

// warnUnreachable says that a result lacks some regions.
func warnUnreachable(cmd *cobra.Command, regions []string) {
	if len(regions) > 0 {
		say(cmd.ErrOrStderr(), "This is incomplete: %s could not be asked. See `reach federation status`.", strings.Join(regions, ", "))
	}
}

// say writes one line, in which users' text is escaped.
func say(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, display.Escape(fmt.Sprintf(format, args...)))
}

// printError reports a failure on stderr, and under --json on stdout too, as a JSON-RPC error object.
func printError(cmd *cobra.Command, err error, next string) {
	var object any = map[string]string{"message": err.Error()}
	stderr := cmd.ErrOrStderr()
	if failure, ok := errors.AsType[*wire.Error](err); ok {
		whole := *failure
		if err.Error() != failure.Error() {
			whole.Message = err.Error() // it says which file or step failed
		}
		object = &whole
		say(stderr, "reach: %v", err) // providers write these, so even line breaks are escaped
		if cmd.Name() == "call" || failure.TraceID != "" {
			say(stderr, "  %s", facts(failure))
		}
	} else {
		fmt.Fprintln(stderr, "reach:", display.EscapeLines(err.Error()))
	}
	if next != "" {
		say(stderr, "%s", next)
	}
	if _, shown := errors.AsType[shownError](err); !shown {
		_ = show(cmd, map[string]any{"error": object}, func(io.Writer) {}) // stderr has it already
	}
}

func facts(e *wire.Error) string {
	known := []string{"executed: " + string(e.Executed)}
	for _, fact := range [][2]string{{"region", e.Region}, {"rule", e.Rule}, {"approval", e.ApprovalID}, {"trace", e.TraceID}} {
		if fact[1] != "" {
			known = append(known, fact[0]+": "+fact[1])
		}
	}
	return strings.Join(known, ", ")
}

// nextStep warns against a blind repeat. Other errors name their own next step.
func nextStep(err error) string {
	if failure, ok := errors.AsType[*wire.Error](err); ok && failure.Executed == wire.Unknown {
		return "It may have taken effect: check before you repeat it."
	}
	return ""
}
