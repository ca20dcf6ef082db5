package api

import (
	"context"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

func addRulesMethods(t *table) {
	setName := func(query wire.RuleQuery) string { return query.Name }
	t.clients[wire.MethodPolicyApply] = action(applyRules, func(file wire.RuleFile) string { return file.Name }).needs(registry.RoleAdmin)
	t.clients[wire.MethodPolicyDelete] = action(deleteRules, setName).needs(registry.RoleAdmin)
	t.clients[wire.MethodPolicyRollback] = action(rollBackRules, setName).needs(registry.RoleAdmin)
	t.clients[wire.MethodPolicyShow] = answer(showRules).needs(registry.RoleAdmin, registry.RoleAuditor)
	t.clients[wire.MethodPolicyLint] = answer(lintRules).needs(registry.RoleAdmin, registry.RoleAuditor)
}

func applyRules(ctx context.Context, s *session, file wire.RuleFile) (wire.RuleChange, error) {
	return s.RuleEditor.Apply(ctx, s.name(), file)
}

func deleteRules(ctx context.Context, s *session, query wire.RuleQuery) (wire.RuleChange, error) {
	return s.RuleEditor.Delete(ctx, s.name(), query.Name)
}

func rollBackRules(ctx context.Context, s *session, query wire.RuleQuery) (wire.RuleChange, error) {
	return s.RuleEditor.Rollback(ctx, s.name(), query)
}

func showRules(_ context.Context, s *session, query wire.RuleQuery) (wire.RuleSets, error) {
	return s.Rules.Show(query)
}

func lintRules(_ context.Context, s *session, query wire.LintQuery) (wire.LintResult, error) {
	var elsewhere []string
	for _, region := range s.Federation.Names() {
		if summary := s.Federation.Summary(region); summary != nil {
			for _, service := range summary.Services {
				elsewhere = append(elsewhere, service.Name)
			}
		}
	}
	return s.Rules.Lint(query.Files, s.View(), elsewhere)
}
