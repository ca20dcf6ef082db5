package apply

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/rulebook"
	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/wire"
)

// guardName is the rule set that holds the old and the new denies while a plan runs.
const guardName = "reach-apply-guard"

type ruleSet struct {
	place
	file wire.RuleFile
	set  *wire.RuleSet
}

func (f *Files) addRules(path string, data []byte) error {
	file, set, err := rulebook.Read(path, data)
	here := place{path, 1}
	switch earlier := f.ruleSets[file.Name]; {
	case err != nil:
		return err
	case file.Name == guardName:
		return here.errorf("the rule set %s is apply's own; rename the file", guardName)
	case earlier != nil:
		return here.errorf("this and %s would both be the rule set %s; rename one", earlier.place.file, file.Name)
	}
	f.ruleSets[file.Name] = &ruleSet{here, file, set}
	return nil
}

func (p *planner) planRules(ctx context.Context, hub wire.Requester) error {
	var arriving []*wire.RuleSet
	var leaving []string
	for _, name := range sortedKeys(p.files.ruleSets) {
		written, action := p.files.ruleSets[name], Create
		if live, exists := p.live.ruleSets[name]; live == digest(written.set) {
			p.list(Unchanged, kindRules, name, "")
			continue
		} else if exists {
			action, leaving = Change, append(leaving, name)
		}
		arriving = append(arriving, written.set)
		p.do(putRules, p.list(action, kindRules, name, ""), request(wire.MethodPolicyApply, written.file))
	}
	for _, name := range sortedKeys(p.live.ruleSets) {
		if p.files.ruleSets[name] == nil && name != guardName {
			p.absent(kindRules, name, "", removeRules, deleteRules(name))
			if p.prune {
				leaving = append(leaving, name)
			}
		}
	}
	return p.planGuard(ctx, hub, arriving, leaving)
}

func deleteRules(name string) write {
	return removal(wire.MethodPolicyDelete, wire.RuleQuery{Name: name})
}

// planGuard keeps every call that a deny stops, before or after, stopped in
// between. No order of the writes could: two sets may swap their denies.
func (p *planner) planGuard(ctx context.Context, hub wire.Requester, sets []*wire.RuleSet, leaving []string) error {
	_, raised := p.live.ruleSets[guardName]
	if raised {
		p.list(Remove, kindRules, guardName, "left by an apply that did not finish")
		leaving = append(leaving, guardName)
	}
	// A single write is atomic.
	if len(p.steps) > 1 {
		for _, name := range leaving {
			set, err := rulesInForce(ctx, hub, name)
			if err != nil {
				return err
			}
			sets = append(sets, set)
		}
		if guard := denies(sets); len(guard.Rules) > 0 {
			source, err := json.Marshal(guard)
			if err != nil {
				return err
			}
			raised = true
			p.do(raiseGuard, "create rules "+guardName, request(wire.MethodPolicyApply, wire.RuleFile{Name: guardName, Source: string(source)}))
		}
	}
	if raised {
		p.do(lowerGuard, "remove rules "+guardName, deleteRules(guardName))
	}
	return nil
}

func rulesInForce(ctx context.Context, hub wire.Requester, name string) (*wire.RuleSet, error) {
	var shown wire.RuleSets
	if err := hub.Request(ctx, wire.MethodPolicyShow, wire.RuleQuery{Name: name}, &shown); err != nil {
		return nil, err
	}
	if len(shown.Sets) == 0 || shown.Sets[0].Deleted {
		return &wire.RuleSet{}, nil
	}
	_, set, err := rulebook.Read("rules in force/"+shown.Sets[0].File, []byte(shown.Sets[0].Source))
	return set, err
}

// denies gathers the deny rules of sets, each once and without its name.
func denies(sets []*wire.RuleSet) (guard wire.RuleSet) {
	seen := map[string]bool{}
	for _, set := range sets {
		for _, rule := range set.Rules {
			rule.Name = ""
			if sum := digest(&rule); strings.EqualFold(rule.Action.Effect, string(policy.Deny)) && !seen[sum] {
				guard.Rules, seen[sum] = append(guard.Rules, rule), true
			}
		}
	}
	return guard
}
