package policy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	maxNameBytes   = 200
	maxReasonBytes = 1000
	maxCount       = 1_000_000_000_000
)

// rule is a compiled wire.Rule.
type rule struct {
	conditions []condition
	// effect is empty for a rule that only adds limits, MFA or an exemption.
	effect       Effect
	mfa, riskOff bool
	name, reason string
	allowances   []wire.Allowance
	// unmet is the reason for a denial when this allow speaks of a call but does not match it.
	unmet   string
	set     string
	written *wire.Rule
}

// Fault is a mistake in a rule set.
type Fault struct {
	// Rule counts from 0. It is -1 for the set's default.
	Rule int
	// Part is name, match, action or default, and Key the field or setting in it.
	Part, Key string
	// Condition counts the conditions of a match from 0.
	Condition int
	Err       error
}

// Pointer is the place of the mistake in the set's JSON form.
func (f *Fault) Pointer() string {
	if f.Rule < 0 {
		return "/" + f.Part
	}
	pointer := jsontext.Pointer(fmt.Sprintf("/rules/%d/%s", f.Rule, f.Part))
	if f.Key != "" {
		pointer = pointer.AppendToken(f.Key)
	}
	return string(pointer)
}

// Error returns the place and the cause.
func (f *Fault) Error() string { return f.Pointer()[1:] + ": " + f.Err.Error() }

// Check returns the first mistake in a set, which may be nil. A set without one compiles.
func Check(set *wire.RuleSet) *Fault {
	if set == nil {
		return nil
	}
	_, _, fault := compileSet("", set)
	return fault
}

// CheckName refuses text that cannot name a rule or a rule set.
func CheckName(name string) error {
	if len(name) > maxNameBytes || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return fmt.Errorf("%.40q cannot be a name; use up to %d bytes of printable text", name, maxNameBytes)
	}
	return nil
}

func compileSet(region string, set *wire.RuleSet) ([]*rule, Effect, *Fault) {
	fallback := Effect(strings.ToLower(set.Default))
	if fallback != "" && fallback != Allow && fallback != Deny {
		return nil, "", &Fault{Rule: -1, Part: "default", Err: fmt.Errorf("the default is allow or deny, not %.40q", set.Default)}
	}
	rules, named := make([]*rule, len(set.Rules)), map[string]bool{}
	for i := range set.Rules {
		written := &set.Rules[i]
		err := CheckName(written.Name)
		if written.Name != "" && named[written.Name] {
			err = fmt.Errorf("two rules are named %q; rename one", written.Name)
		}
		if named[written.Name] = true; err != nil {
			return nil, "", &Fault{Rule: i, Part: "name", Err: err}
		}
		r := &rule{written: written, conditions: make([]condition, len(written.Match))}
		for j, c := range written.Match {
			if r.conditions[j], err = compileCondition(region, c, written.IgnoreCase); err != nil {
				return nil, "", &Fault{Rule: i, Part: "match", Key: c.Field, Condition: j, Err: err}
			}
		}
		// Fields are numbered from the cheapest to read.
		slices.SortStableFunc(r.conditions, func(a, b condition) int { return int(a.field) - int(b.field) })
		if key, err := r.setAction(written.Action); err != nil {
			return nil, "", &Fault{Rule: i, Part: "action", Key: key, Err: err}
		}
		rules[i] = r
	}
	return rules, fallback, nil
}

// setAction returns the setting at fault with its error.
func (r *rule) setAction(action wire.Action) (string, error) {
	r.effect, r.mfa, r.reason = Effect(strings.ToLower(action.Effect)), action.RequireMFA, action.Reason
	if !slices.Contains([]Effect{"", Allow, Approve, Deny}, r.effect) {
		return "effect", fmt.Errorf("the effect is allow, approve or deny, not %.40q", action.Effect)
	}
	if len(r.reason) > maxReasonBytes {
		return "reason", fmt.Errorf("the reason is over %d bytes; shorten it", maxReasonBytes)
	}
	switch strings.ToLower(string(action.Risk)) {
	case "off", "false":
		r.riskOff = true
	case "", "on", "true":
	default:
		return "risk", fmt.Errorf("risk in an action is off or on, not %.40q; to compare the score, put risk in the match", action.Risk)
	}
	if action.Quota != "" {
		count, per := parseRate(string(action.Quota), 0)
		if count == 0 || per == 0 {
			return "quota", fmt.Errorf("%.40q is not a quota; write a count from 1 per s, min, hour or day, such as 100/min", action.Quota)
		}
		r.allowances = append(r.allowances, wire.Allowance{Count: count, Per: per, Exceeded: wire.QuotaExceeded})
	}
	if action.RateLimit != "" {
		count, per := parseRate(string(action.RateLimit), time.Second)
		if count == 0 || per != time.Second {
			return "rate_limit", fmt.Errorf("%.40q is not a rate limit; write whole calls per second from 1, such as 20, or use a quota", action.RateLimit)
		}
		r.allowances = append(r.allowances, wire.Allowance{Count: count, Per: per, Exceeded: wire.RateLimited})
	}
	if r.effect == "" && !r.mfa && !r.riskOff && r.allowances == nil {
		return "", errors.New("the rule does nothing; give its action an effect: allow, approve or deny")
	}
	return "", nil
}

// parseRate reads COUNT/PERIOD, or a bare count per implied. What it cannot read is zero.
func parseRate(text string, implied time.Duration) (count int64, per time.Duration) {
	number, period, hasPeriod := strings.Cut(strings.Replace(strings.ToLower(text), " per ", "/", 1), "/")
	count, err := strconv.ParseInt(strings.TrimSpace(number), 10, 64)
	if err != nil || count < 1 || count > maxCount {
		return 0, 0
	}
	if !hasPeriod {
		return count, implied
	}
	switch strings.TrimSpace(period) {
	case "s", "sec", "second", "seconds":
		per = time.Second
	case "m", "min", "minute", "minutes":
		per = time.Minute
	case "h", "hr", "hour", "hours":
		per = time.Hour
	case "d", "day", "days":
		per = 24 * time.Hour
	}
	return count, per
}

// test holds a request against the rule's conditions.
func (r *rule) test(request *Request, listing bool) (result outcome) {
	for i := range r.conditions {
		c := &r.conditions[i]
		if listing && c.field.varies() {
			result |= c.foresee(request)
		} else {
			result |= c.test(request)
		}
		if result&fails != 0 {
			return fails
		}
	}
	return result
}

// speaksOf reports whether the rule is about this caller and operation, whatever else it asks.
func (r *rule) speaksOf(request *Request) bool {
	for i := range r.conditions {
		if c := &r.conditions[i]; c.field.isSubject() && c.test(request) != holds {
			return false
		}
	}
	return true
}
