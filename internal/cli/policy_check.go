package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/router/policy/syntax"
	"github.com/agent-reach/reach/transport/wire"
)

func policyCheckCommand() *cobra.Command {
	var (
		query   wire.CheckQuery
		payload string
		hints   []string
	)
	cmd := &cobra.Command{
		Use:   "check (SERVICE OPERATION | CAPABILITY)",
		Short: "Ask how a call would be decided, without making it",
		Long: `Ask the region that owns a service how it would decide a call. No quota is spent.
A denial fails the command, and prints the allow rule that is missing or what stands in the way.`,
		Example: `  reach policy check shipping quote --from checkout --payload '{"kg": 2}'
  reach policy check --service shipping --op quote
  reach policy check parcel.quote --intent pricing --json`,
		Args: arguments(0, 2),
	}
	flags := cmd.Flags()
	flags.StringVar(&query.Capability, "capability", "", "in place of the argument CAPABILITY: a shared id or SERVICE.OPERATION")
	flags.StringVar(&query.From, "from", "", "caller, as NAME or NAME@REGION; needs the admin or auditor role (default: yourself)")
	flags.StringVar(&query.Intent, "intent", "", "intent that the caller gives")
	flags.StringVar(&payload, "payload", "{}", "payload, as JSON, @FILE or -")
	flags.StringArrayVar(&hints, "hint", nil, "further policy_hint, as `NAME=VALUE`; repeatable")
	flags.StringVar(&query.Version, "version", "", "only this version")
	flags.StringVar(&query.Region, "region", "", "only this region")
	flags.Var((*durationFlag)(&query.Timeout), "timeout", "timeout that the caller gives (default: the operation's)")
	return orFlags(clientCommand(cmd, func(s *session, args []string) (err error) {
		switch byFlag := query.Capability != ""; {
		case len(args) == 2 && !byFlag:
			query.Service, query.Operation = args[0], args[1]
		case len(args) == 1 && !byFlag && !flags.Changed("service") && !flags.Changed("op"):
			query.Capability = args[0]
		case len(args) > 0 || !byFlag:
			return misuse("name either a service and its operation, or a capability")
		}
		if query.Payload, err = readPayload(cmd, payload); err != nil {
			return err
		}
		if query.Hints, err = readHints(hints); err != nil {
			return err
		}
		result, err := ask[wire.CheckResult](s, wire.MethodCheck, query)
		if err != nil {
			return err
		}
		report := syntax.Report(result)
		var denial error
		if report.Effect == string(policy.Deny) {
			denial = errors.New("the call would be denied")
		}
		return showVerdict(cmd, report, func(w io.Writer) {
			for _, verdict := range report.Verdicts {
				describeVerdict(w, verdict)
			}
		}, denial)
	}), "service", "op")
}

func readHints(pairs []string) (map[string]jsontext.Value, error) {
	hints := map[string]jsontext.Value{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		encoded, err := json.Marshal(wire.Word(value))
		if !ok || name == "" || err != nil {
			return nil, misuse("--hint %q is not NAME=VALUE", pair)
		}
		hints[name] = encoded
	}
	return hints, nil
}

func describeVerdict(w io.Writer, v wire.Verdict) {
	say(w, "%s: %s calling %s.%s, version %s in region %s", v.Effect, v.From, v.Service, v.Operation, v.Version, v.Region)
	say(w, "  decided by: %s", strings.TrimSuffix(v.Rule+": "+v.Reason, ": "))
	say(w, "  matched:    %s", cmp.Or(strings.Join(v.Matched, ", "), "no rule"))
	if v.Risk > 0 {
		say(w, "  risk:       %d", v.Risk)
	}
	periods := map[time.Duration]string{time.Second: "s", time.Minute: "min", time.Hour: "hour", 24 * time.Hour: "day"}
	for _, a := range v.Left {
		kind := "quota:"
		if a.Exceeded == wire.RateLimited {
			kind = "rate limit:"
		}
		say(w, "  %-11s %d left of %d/%s (rule %s)", kind, a.Left, a.Count, periods[time.Duration(a.Period)], a.Rule)
	}
	switch missing := syntax.MissingAllow(v); {
	case v.MFA:
		say(w, "An approver must grant each call, with a TOTP code.")
	case v.Effect == string(policy.Approve):
		say(w, "An approver must grant each call.")
	case v.Effect == string(policy.Allow):
	case missing != "":
		say(w, "This allow is missing. Add it to a rule file, and apply that in region %s:", v.Region)
		fmt.Fprint(w, "\n", display.EscapeLines(missing))
	case v.Rule == policy.ACLRule:
		say(w, "The acl of %s omits %s, and no allow rule overrides that. Add the caller to the acl.", v.Service, v.From)
	default:
		say(w, "A deny stands in the way, and no allow rule overrides that. Change or remove rule %s.", v.Rule)
	}
}
