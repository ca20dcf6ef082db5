package syntax

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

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
