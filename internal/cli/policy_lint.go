package cli

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/wire"
)

func policyLintCommand() *cobra.Command {
	var (
		paths  []string
		strict bool
	)
	cmd := &cobra.Command{
		Use:   "lint [-f FILE]...",
		Short: "Find rules that do nothing, or more than they seem to",
		Long: `Examine files as if they were applied, or else the rules in force. A rule that can never
match, or that a deny shadows, fails the command. Names that fit nothing today, and
allows that cover more than they name, are warnings.`,
		Example: `  reach policy lint
  reach policy lint -f shipping.policy --strict`,
	}
	cmd.Flags().StringArrayVarP(&paths, "file", "f", nil, "rule `file`, or - for standard input; repeatable")
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	return clientCommand(cmd, func(s *session, args []string) error {
		files, err := readRuleFiles(cmd, slices.Concat(paths, args))
		if err != nil {
			return err
		}
		result, err := ask[wire.LintResult](s, wire.MethodPolicyLint, wire.LintQuery{Files: files})
		if err != nil {
			return err
		}
		var verdict error
		if slices.ContainsFunc(result.Findings, func(f wire.Finding) bool { return strict || isMistake(f) }) {
			verdict = errors.New("some rules need attention; change or remove them, and lint again")
		}
		return showVerdict(cmd, result, func(w io.Writer) { describeFindings(w, result.Findings) }, verdict)
	})
}

func isMistake(f wire.Finding) bool {
	return f.Kind == policy.NeverMatches || f.Kind == policy.Shadowed
}

func describeFindings(w io.Writer, findings []wire.Finding) {
	if len(findings) == 0 {
		say(w, "No findings.")
	}
	for _, f := range findings {
		grade := "warning"
		if isMistake(f) {
			grade = "error"
		}
		say(w, "%s: %s: rule %s (%s): %s", grade, f.Set, f.Rule, strings.ReplaceAll(f.Kind, "_", " "), f.Message)
		if f.Kind == policy.Broad && len(f.Admits) > 0 {
			say(w, "  of the identities known here, it admits today: %s", strings.Join(f.Admits, ", "))
		}
	}
}
