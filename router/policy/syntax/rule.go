package syntax

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agent-reach/reach/transport/wire"
)

func (r *reader) part(rule *wire.Rule, part *partNode) {
	key := r.key(part.Pos, part.Key, "match", "action", "ignore_case")
	r.once(r.here(key, ""), part.Pos, key)
	if key == "ignore_case" && !part.HasBlock {
		rule.IgnoreCase = r.flag(part.Value)
		return
	}
	if key == "ignore_case" || !part.HasBlock {
		r.fail(part.Pos, "write match { … }, action { … } or ignore_case = true")
	}
	for _, pair := range part.Pairs {
		if key == "match" {
			r.condition(rule, pair)
		} else {
			r.setting(&rule.Action, pair)
		}
	}
}

func (r *reader) condition(rule *wire.Rule, pair *pairNode) {
	c := wire.Condition{Field: strings.TrimSuffix(r.text(pair.Key), ":"), Operator: pair.operator()}
	if c.Field == "ignore_case" && c.Operator == wire.OpIs && !pair.IsList {
		rule.IgnoreCase = r.flag(pair.Value)
		return
	}
	values := pair.List
	if pair.Value != nil {
		values = []*valueNode{pair.Value}
	} else if !pair.IsList {
		r.fail(pair.Pos, "%.40q has no value; write FIELD == VALUE, with quotes around text that has spaces", c.Field)
	}
	for _, value := range values {
		operand := wire.Operand{Text: r.text(value)}
		if value.Word != "" {
			operand = wire.Word(value.Word)
		}
		c.Values = append(c.Values, operand)
	}
	r.places[place{len(r.set.Rules), "match", c.Field, len(rule.Match)}] = pair.Pos
	rule.Match = append(rule.Match, c)
}

func (p *pairNode) operator() wire.Operator {
	return wire.OperatorNamed(cmp.Or(strings.Join(p.Operator, " "), "=="))
}

func (r *reader) setting(action *wire.Action, pair *pairNode) {
	key := r.key(pair.Pos, r.text(pair.Key), "effect", "quota", "rate_limit", "require_mfa", "reason", "risk")
	r.once(r.here("action", key), pair.Pos, key)
	text := r.text(pair.Value)
	if pair.IsList || pair.operator() != wire.OpIs || text == "" && key != "require_mfa" && (key != "reason" || pair.Value == nil) {
		r.fail(pair.Pos, "write %s = VALUE", key)
	}
	switch key {
	case "effect":
		action.Effect = text
	case "quota":
		action.Quota = wire.Scalar(text)
	case "rate_limit":
		action.RateLimit = wire.Scalar(text)
	case "require_mfa":
		action.RequireMFA = r.flag(pair.Value)
	case "reason":
		action.Reason = text
	case "risk":
		action.Risk = wire.Scalar(text)
	}
}

// flag is true for an option that is only named.
func (r *reader) flag(value *valueNode) bool {
	if value == nil {
		return true
	}
	switch text := r.text(value); strings.ToLower(text) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		r.fail(value.Pos, "expected true or false, not %.40q", text)
	}
	return false
}

// text returns a value, which may be nil, without its quotes.
func (r *reader) text(value *valueNode) string {
	if value == nil {
		return ""
	}
	text := value.Word
	if quote, size := utf8.DecodeRuneInString(value.Quoted); quote == '"' {
		var err error
		if text, err = strconv.Unquote(value.Quoted); err != nil {
			r.fail(value.Pos, `this text has an unknown escape; write a backslash as \\`)
		}
	} else if size > 0 {
		text = value.Quoted[size : len(value.Quoted)-size]
	}
	if !utf8.ValidString(text + value.Quoted) {
		r.fail(value.Pos, "this is not UTF-8 text; save the file as UTF-8")
	}
	return text
}
