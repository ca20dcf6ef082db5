package schema

import (
	"regexp"
	"time"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const patternTimeout = 250 * time.Millisecond

// patterns holds one schema's regular expressions, each of which the library asks for twice.
type patterns map[string]jsonschema.Regexp

// compile prefers the standard engine, whose time is linear. The other is for what that lacks, such as lookahead.
func (p patterns) compile(source string) (jsonschema.Regexp, error) {
	if known, ok := p[source]; ok {
		return known, nil
	}
	if linear, err := regexp.Compile(source); err == nil {
		p[source] = linear
		return linear, nil
	}
	re, err := regexp2.Compile(source, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		return nil, err
	}
	re.MatchTimeout = patternTimeout
	p[source] = backtracking{re}
	return p[source], nil
}

type backtracking struct{ *regexp2.Regexp }

// MatchString ends the validation on a timeout: under "not", a mere mismatch would let the value in.
func (b backtracking) MatchString(s string) bool {
	matched, err := b.Regexp.MatchString(s)
	if err != nil {
		panic(gaveUp("matching the pattern " + clip(b.String(), maxNameBytes) + " takes too long; send a shorter text, or simplify the pattern"))
	}
	return matched
}
