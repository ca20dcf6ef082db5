package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/internal/rulebook"
	"github.com/agent-reach/reach/transport/wire"
)

func policyCommand() *cobra.Command {
	return group("policy", "Say who may call what",
		policyApplyCommand(),
		policyCheckCommand(),
		policyDeleteCommand(),
		policyLintCommand(),
		policyRollbackCommand(),
		policyShowCommand(),
	)
}

func policyApplyCommand() *cobra.Command {
	var (
		paths []string
		name  string
	)
	cmd := &cobra.Command{
		Use:   "apply -f FILE",
		Short: "Replace the rule set named after a file",
		Long: `Put a file's rules in force in this region, in place of the set of the same name:
the file's, without folder or extension. The file is in the policy language, YAML or JSON.`,
		Example: `  reach policy apply -f shipping.policy
  reach policy apply --name shipping -f - <<END
  policy quotes { match { service shipping  policy_hint.from checkout } action { effect allow  quota 100/min } }
END`,
		Args: arguments(0, 0),
	}
	cmd.Flags().StringArrayVarP(&paths, "file", "f", nil, "rule `file`, or - for standard input; repeatable")
	cmd.Flags().StringVar(&name, "name", "", "name of the rule set (default: the file's, or stdin)")
	require(cmd, "file")
	return clientCommand(cmd, func(s *session, _ []string) error {
		if name != "" && len(paths) > 1 {
			return misuse("--name names one rule set; give it one file")
		}
		files, err := readRuleFiles(cmd, paths)
		if err != nil {
			return err
		}
		if name != "" {
			files[0].Name = name
		}
		var done []wire.RuleChange
		for _, file := range files {
			change, err := ask[wire.RuleChange](s, wire.MethodPolicyApply, file)
			if err != nil {
				describeRuleChanges(cmd.ErrOrStderr(), done...)
				return err
			}
			done = append(done, change)
		}
		return show(cmd, done, func(w io.Writer) { describeRuleChanges(w, done...) })
	})
}

// readRuleFiles reads every file before any is sent, so that a typing error changes nothing.
func readRuleFiles(cmd *cobra.Command, paths []string) ([]wire.RuleFile, error) {
	var files []wire.RuleFile
	taken := map[string]string{}
	for _, path := range paths {
		_, data, err := readInput(cmd, path)
		if err != nil {
			return nil, err
		}
		if path == "-" {
			path = "stdin"
		}
		file, _, err := rulebook.Read(path, data)
		if err != nil {
			return nil, err
		}
		if earlier, clash := taken[file.Name]; clash {
			return nil, fmt.Errorf("%s and %s would both be the rule set %s; rename one", earlier, path, file.Name)
		}
		taken[file.Name], files = path, append(files, file)
	}
	return files, nil
}

func describeRuleChanges(w io.Writer, changes ...wire.RuleChange) {
	for _, c := range changes {
		switch {
		case c.Deleted:
			say(w, "Rule set %s is deleted. `reach policy rollback %[1]s` brings it back.", c.Name)
		case c.Changed:
			say(w, "Rule set %s is in force: %s.", c.Name, describeRevision(c.RuleRevision))
		default:
			say(w, "Rule set %s is unchanged: %s.", c.Name, describeRevision(c.RuleRevision))
		}
	}
}

func describeRevision(r wire.RuleRevision) string {
	content := fmt.Sprintf("%d rules", r.Rules)
	switch {
	case r.Deleted:
		content = "deleted"
	case r.Rules == 1:
		content = "1 rule"
	}
	if r.Default != "" {
		content += ", default " + r.Default
	}
	return fmt.Sprintf("revision %d, %s, by %s at %s", r.Revision, content, r.Author, r.Time.Format(time.RFC3339))
}

func policyDeleteCommand() *cobra.Command {
	return ruleChangeCommand(wire.MethodPolicyDelete, new(wire.RuleQuery), &cobra.Command{
		Use:     "delete SET",
		Short:   "Take a rule set out of force",
		Long:    "Take a rule set out of force, its denies too. Its history stays, so that a rollback brings it back.",
		Example: "  reach policy delete shipping",
		Args:    arguments(1, 1),
	})
}

func policyRollbackCommand() *cobra.Command {
	var query wire.RuleQuery
	cmd := &cobra.Command{
		Use:   "rollback [SET]",
		Short: "Undo the last change to a rule set",
		Long:  "Undo the last apply or delete of a rule set. Each further rollback goes one more step back.\nSET may be left out while only one is in force.",
		Example: `  reach policy rollback shipping
  reach policy rollback shipping --revision 3`,
	}
	cmd.Flags().IntVar(&query.Revision, "revision", 0, "restore this revision; reach policy show SET lists them")
	cmd.Args = arguments(0, 1)
	return ruleChangeCommand(wire.MethodPolicyRollback, &query, cmd)
}

func ruleChangeCommand(method string, query *wire.RuleQuery, cmd *cobra.Command) *cobra.Command {
	return clientCommand(cmd, func(s *session, args []string) error {
		name, err := ruleSetMeant(s, args)
		if err != nil {
			return err
		}
		change, err := askOfRuleSet[wire.RuleChange](s, method, *query, name)
		if err != nil {
			return err
		}
		return show(cmd, change, func(w io.Writer) { describeRuleChanges(w, change) })
	})
}

// ruleSetMeant returns the set that args name, or else the only one in force.
func ruleSetMeant(s *session, args []string) (string, error) {
	if len(args) > 0 {
		return args[0], nil
	}
	shown, err := ask[wire.RuleSets](s, wire.MethodPolicyShow, nil)
	if err != nil {
		return "", err
	}
	if len(shown.Sets) != 1 {
		return "", fmt.Errorf("%d rule sets are in force, so name one; `reach policy show` lists them", len(shown.Sets))
	}
	return shown.Sets[0].Name, nil
}

// askOfRuleSet asks about a set by its name, or by that of its file.
func askOfRuleSet[Result any](s *session, method string, query wire.RuleQuery, name string) (Result, error) {
	query.Name = name
	result, err := ask[Result](s, method, query)
	if query.Name = rulebook.SetName(name); query.Name != name && errors.Is(err, wire.ServiceNotFound) {
		if _, missing := ask[wire.RuleSets](s, wire.MethodPolicyShow, wire.RuleQuery{Name: name}); errors.Is(missing, wire.ServiceNotFound) {
			return ask[Result](s, method, query)
		}
	}
	return result, err
}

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
