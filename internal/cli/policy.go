package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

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
