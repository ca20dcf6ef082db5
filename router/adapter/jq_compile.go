package adapter

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/itchyny/gojq"
)

const maxProgramBytes = 64 << 10

// prelude comes before every program. gojq follows a path by recursion, so a
// path of millions of names, split from a payload, would overflow the stack.
const prelude = `
def _unchecked_setpath(path; value): setpath(path; value);
def setpath($path; $value):
	if ($path | length) > 1000 then error("setpath: the path is longer than 1000") else _unchecked_setpath($path; $value) end;
.`

// SyntaxError is a fault in a jq program. Line and Column count from 1, within the program.
type SyntaxError struct {
	Line, Column int
	Message      string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("jq, line %d, column %d: %s", e.Line, e.Column, e.Message)
}

// compileProgram gives gojq no options, and so no environment, inputs or modules.
func compileProgram(source string) (*program, error) {
	if len(source) > maxProgramBytes {
		return nil, fmt.Errorf("the jq program is longer than %d KiB; shorten it", maxProgramBytes>>10)
	}
	source = strings.TrimPrefix(source, "\uFEFF")
	query, err := gojq.Parse(source)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		return nil, faultAt(source, syntax.Offset-len(syntax.Token), err)
	} else if err != nil {
		return nil, err
	}
	if len(query.Imports) > 0 {
		return nil, errors.New("jq reads no files, so it has no import or include; put the definitions in the program")
	}
	guards, err := gojq.Parse(prelude)
	if err != nil {
		return nil, err
	}
	query.FuncDefs = append(guards.FuncDefs, query.FuncDefs...)
	code, err := gojq.Compile(query)
	if err != nil {
		return nil, locateName(source, err)
	}
	return &program{code}, nil
}

// locateName points at the first use of the name that gojq, which keeps no positions, found undefined.
func locateName(source string, err error) error {
	subject, _, _ := strings.Cut(err.Error(), "/")
	name := subject[strings.LastIndexByte(subject, ' ')+1:]
	if use, bad := regexp.Compile(`(?:^|[^\w.$"])(` + regexp.QuoteMeta(name) + `)(?:$|[^\w:])`); bad == nil {
		if at := use.FindStringSubmatchIndex(source); at != nil {
			return faultAt(source, at[2], err)
		}
	}
	return errors.New("jq: " + clip(err.Error()))
}

func faultAt(source string, offset int, err error) *SyntaxError {
	before := source[:min(max(offset, 0), len(strings.TrimRight(source, " \t\r\n")))]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return &SyntaxError{Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(line) + 1, Message: clip(err.Error())}
}
