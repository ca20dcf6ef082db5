package cli

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agent-reach/reach/transport/wire"
)

func callCommand() *cobra.Command {
	var (
		call  wire.Call
		retry int
	)
	cmd := &cobra.Command{
		Use:   "call (SERVICE OPERATION | CAPABILITY) [JSON | @FILE | -]",
		Short: "Call an operation and print its response",
		Long: `Call an operation and print its response exactly as the provider sent it, or with
--json the whole result. The payload defaults to {}. Progress goes to standard error.`,
		Example: `  reach call shipping quote '{"kg": 2}'
  reach call parcel.quote @parcel.json --region eu --timeout 5s
  echo '{"kg": 2}' | reach call shipping quote - --json`,
		Args: arguments(1, 3),
	}
	flags := cmd.Flags()
	flags.StringVar(&call.Intent, "intent", "", "why the call is made, for policy and audit")
	flags.StringVar(&call.TraceID, "trace-id", "", "trace to record the call under (default: the request id)")
	flags.StringVar(&call.RequestID, "request-id", "", "id that the whole chain of calls carries (default: a new one)")
	flags.Var((*durationFlag)(&call.Timeout), "timeout", "limit for each attempt, such as 500ms (default: the operation's)")
	flags.IntVar(&retry, "retry", 0, "how often to repeat a call that may have run (default: once if idempotent)")
	flags.StringVar(&call.SessionID, "session-id", "", "keeps calls to a stateful service on one instance")
	flags.StringVar(&call.Version, "version", "", "call only this version")
	flags.StringVar(&call.Region, "region", "", "call only in this region")
	flags.StringVar(&call.IdempotencyKey, "idempotency-key", "", "names this call, so that a repeat can be recognised")
	return orFlags(clientCommand(cmd, func(s *session, args []string) (err error) {
		if flags.Changed("retry") {
			if call.Retry = &retry; retry < 0 {
				return misuse("--retry cannot be negative; 0 forbids repeats")
			}
		}
		if call.Payload, err = readPayload(cmd, setTarget(&call, args)); err != nil {
			return err
		}
		call.Progress = wire.ProgressFunc(func(data jsontext.Value) { say(cmd.ErrOrStderr(), "progress: %s", data) })
		client, err := s.connect()
		if err != nil {
			return err
		}
		reply, err := client.Handle(s.Context(), &call)
		if err != nil {
			return err
		}
		return show(cmd, reply, func(w io.Writer) { fmt.Fprintf(w, "%s\n", reply.Response) })
	}), "service", "op")
}

// setTarget takes what to call from the arguments, and returns the one that gives the payload.
func setTarget(call *wire.Call, args []string) (payload string) {
	payload = "{}"
	if last := args[len(args)-1]; len(args) == 3 || (len(args) == 2 && isPayload(last)) {
		payload, args = last, args[:len(args)-1]
	}
	if len(args) == 1 {
		call.Capability = args[0]
	} else {
		call.Service, call.Operation = args[0], args[1]
	}
	return payload
}

// isPayload tells a payload, even a malformed one, from an operation's name.
func isPayload(arg string) bool {
	return arg == "-" || strings.IndexAny(arg, `@{["`) == 0 || jsontext.Value(arg).IsValid()
}

func readPayload(cmd *cobra.Command, arg string) (jsontext.Value, error) {
	name, data, advice := "the payload", []byte(arg), `put it in single quotes, as in '{"kg": 2}', or pass @FILE`
	if path, isFile := strings.CutPrefix(arg, "@"); isFile || arg == "-" {
		var err error
		if name, data, err = readInput(cmd, path); err != nil {
			return nil, err
		}
		advice = "it must hold one JSON value"
	}
	// PowerShell's > writes UTF-16, and many Windows editors start UTF-8 with a mark.
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err == nil {
		data = bytes.TrimSpace(data)
		err = json.Unmarshal(data, new(jsontext.Value))
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not valid JSON (%w); %s", name, err, advice)
	}
	return data, nil
}
