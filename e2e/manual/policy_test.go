package manual_test

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/agent-reach/reach/internal/strictfile"
	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/router/policy/syntax"
	"github.com/agent-reach/reach/transport/wire"
)

const policyPage = "docs/policy.md"

func TestPolicyListsEveryField(t *testing.T) {
	wantListed(t, policyPage, namesIn(rowsUnder(t, policyPage, "Fields"), 0), stringsDeclared(t, "router/policy", namedFrom("fieldNames")))
}

func TestPolicyListsEverySpellingOfEachOperator(t *testing.T) {
	rows := rowsUnder(t, policyPage, "Operators")
	wantListed(t, policyPage, namesIn(rows, 0, 1), stringsDeclared(t, "transport/wire", namedFrom("OperatorNamed")))
	for _, row := range rows {
		inText := captures(codeSpan, row[0])
		for _, spelling := range append(captures(codeSpan, row[1]), inText...) {
			if wire.OperatorNamed(spelling) != wire.Operator(inText[0]) {
				t.Errorf("%s is not another way to write %s", spelling, inText[0])
			}
		}
		for _, spelling := range inText {
			if _, err := syntax.Parse(spelling, "policy p { match { version "+spelling+" 1 } action { effect allow } }"); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestPolicyListsEverySettingOfAnAction(t *testing.T) {
	var keys []string
	for field := range reflect.TypeFor[wire.Action]().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, key)
	}
	wantListed(t, policyPage, namesIn(rowsUnder(t, policyPage, "Action"), 0), keys)
}

func TestEveryExampleOfRulesParses(t *testing.T) {
	// A reachlet's rules are checked with the rest of its example, in internal/reachlet/config.
	textForm, yamlForm := regexp.MustCompile(`(?m)^policy \S+ \{`), regexp.MustCompile(`(?m)^rules:`)
	var texts, yamls int
	for _, page := range filesEnding(t, ".md") {
		for _, block := range fencedBlock.FindAllStringSubmatch(read(t, page), -1) {
			var err error
			if example := block[2]; textForm.MatchString(example) {
				texts++
				_, err = syntax.Parse(page, example)
			} else if yamlForm.MatchString(example) {
				yamls++
				err = checkYAMLRules(example)
			}
			if err != nil {
				t.Errorf("%s has this example:\n%s%v", page, block[2], err)
			}
		}
	}
	if texts == 0 || yamls == 0 {
		t.Errorf("found %d examples in the text form and %d in YAML", texts, yamls)
	}
}

func checkYAMLRules(example string) error {
	var set wire.RuleSet
	if err := strictfile.Decode("example.yaml", []byte(example), &set); err != nil {
		return err
	}
	if fault := policy.Check(&set); fault != nil {
		return fault.Err
	}
	return nil
}
