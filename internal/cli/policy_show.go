package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/transport/wire"
)

func policyShowCommand() *cobra.Command {
	var query wire.RuleQuery
	cmd := &cobra.Command{
		Use:   "show [SET]",
		Short: "Print the rules in force",
		Long:  "Print each rule set as it was written, or one set with its history. What is added is in comments.",
		Example: `  reach policy show
  reach policy show shipping --revision 2 > shipping.policy`,
		Args: arguments(0, 1),
	}
	cmd.Flags().IntVar(&query.Revision, "revision", 0, "print this revision of the set")
	return clientCommand(cmd, func(s *session, args []string) (err error) {
		var shown wire.RuleSets
		switch {
		case len(args) > 0:
			shown, err = askOfRuleSet[wire.RuleSets](s, wire.MethodPolicyShow, query, args[0])
		case query.Revision != 0:
			err = misuse("--revision needs the name of a rule set")
		default:
			shown, err = ask[wire.RuleSets](s, wire.MethodPolicyShow, query)
		}
		if err != nil {
			return err
		}
		return show(cmd, shown, func(w io.Writer) { describeRuleSets(w, shown.Sets) })
	})
}

func describeRuleSets(w io.Writer, sets []wire.ShownRules) {
	if len(sets) == 0 {
		say(w, "No rule sets: a service's acl and its own rules say who may call it. Add one with `reach policy apply -f FILE`.")
	}
	for i, set := range sets {
		if i > 0 {
			say(w, "")
		}
		say(w, "# Rule set %s: %s", set.Name, describeRevision(set.RuleRevision))
		for _, other := range set.History {
			say(w, "#   also kept: %s", describeRevision(other))
		}
		if set.Source != "" {
			fmt.Fprintln(w, display.EscapeLines(strings.ReplaceAll(strings.TrimRight(set.Source, "\n"), "\t", "  ")))
		}
	}
}
