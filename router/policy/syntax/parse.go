package syntax

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/wire"
)

const shape = `policy NAME { match { FIELD == VALUE } action { effect = allow } }`

// Error is a mistake at a place in a file. Lines and columns count from 1.
type Error struct {
	File         string
	Line, Column int
	Err          error
}

// Error returns FILE:LINE:COLUMN: CAUSE.
func (e *Error) Error() string { return fmt.Sprintf("%s:%d:%d: %v", e.File, e.Line, e.Column, e.Err) }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// reader turns a parsed file into a rule set, and keeps the first mistake.
type reader struct {
	set wire.RuleSet
	// places holds where each part that policy.Check may object to was written.
	places map[place]lexer.Position
	err    *Error
}

type place struct {
	rule      int
	part, key string
	condition int
}

// Parse reads a rule set, which is then sure to compile. Its error is an [*Error].
func Parse(file, text string) (*wire.RuleSet, error) {
	r := &reader{places: map[place]lexer.Position{}}
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	tree, err := parser().ParseString(file, strings.ReplaceAll(text, "\r", "\n"))
	if err != nil {
		r.explain(file, err)
		return nil, r.err
	}
	for _, entry := range tree.Entries {
		r.entry(entry)
	}
	if fault := policy.Check(&r.set); fault != nil {
		at := place{fault.Rule, fault.Part, fault.Key, fault.Condition}
		r.fail(cmp.Or(r.places[at], r.places[place{rule: fault.Rule, part: "name"}]), "%w", fault.Err)
	}
	if r.err != nil {
		return nil, r.err
	}
	return &r.set, nil
}

func (r *reader) fail(at lexer.Position, format string, args ...any) {
	if r.err == nil {
		r.err = &Error{File: at.Filename, Line: at.Line, Column: at.Column, Err: fmt.Errorf(format, args...)}
	}
}

func (r *reader) explain(file string, err error) {
	unexpected, ok := errors.AsType[*participle.UnexpectedTokenError](err)
	if !ok {
		r.fail(lexer.Position{Filename: file, Line: 1, Column: 1}, "%w", err)
		return
	}
	switch token := unexpected.Unexpected; {
	case token.EOF():
		r.fail(token.Pos, "the file ends too early; a } or ] is missing")
	case slices.Contains([]string{`"`, "'", "“", "‘"}, token.Value):
		r.fail(token.Pos, "this quote is not closed on its line")
	case token.Value == "/*":
		r.fail(token.Pos, "this comment is not closed with */")
	default:
		r.fail(token.Pos, "unexpected %.40q; text with spaces or signs needs quotes, and a rule is written %s", token.Value, shape)
	}
}

// key returns a keyword, which may end in a colon, or "" if it is not one of those known.
func (r *reader) key(at lexer.Position, word string, known ...string) string {
	if key := strings.ToLower(strings.TrimSuffix(word, ":")); slices.Contains(known, key) {
		return key
	}
	r.fail(at, "unknown word %.40q; did you mean %q? Valid here: %s", word, policy.Nearest(word, known), strings.Join(known, ", "))
	return ""
}

func (r *reader) entry(entry *entryNode) {
	switch r.key(entry.Pos, entry.Keyword, "policy", "rule", "default") {
	case "default":
		at := place{rule: -1, part: "default"}
		r.once(at, entry.Pos, "default")
		if r.set.Default = r.text(entry.Name); r.set.Default == "" || entry.HasBody {
			r.fail(entry.Pos, "write default allow or default deny")
		}
	case "policy", "rule":
		if !entry.HasBody {
			r.fail(entry.Pos, "a { must follow the rule's name, which needs quotes if it has spaces: %s", shape)
		}
		rule := wire.Rule{Name: r.text(entry.Name)}
		r.places[r.here("name", "")] = entry.Pos
		for _, part := range entry.Parts {
			r.part(&rule, part)
		}
		r.set.Rules = append(r.set.Rules, rule)
	}
}

func (r *reader) here(part, key string) place {
	return place{rule: len(r.set.Rules), part: part, key: key}
}

func (r *reader) once(p place, at lexer.Position, what string) {
	if earlier, taken := r.places[p]; taken {
		r.fail(at, "%s is also given on line %d; keep one", what, earlier.Line)
	}
	r.places[p] = at
}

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
