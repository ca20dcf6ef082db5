package rulebook

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agent-reach/reach/internal/strictfile"
	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/router/policy/syntax"
	"github.com/agent-reach/reach/transport/wire"
)

// maxSourceBytes leaves room in one message for JSON's escapes.
const maxSourceBytes = 3 << 20

// How a file shows its form, whatever it is called.
var (
	hasTextRule  = regexp.MustCompile(`(?m)^(?:policy|rule)(?:\s+["“'][^\n]*|\s+[^\s:]+)?\s*\{`)
	startsAsData = regexp.MustCompile(`^(?:\s|#.*\n)*(?:[-{\[%]|["']?\w+["']?\s*:)`)
)

// SetName is the name of the rule set in a file: the file's, without folder or extension.
func SetName(path string) string {
	base := filepath.Base(path)
	return cmp.Or(strings.TrimSuffix(base, filepath.Ext(base)), base)
}

// Read checks a rule file of either form. It returns what [wire.MethodPolicyApply]
// takes, and the rules. Errors name path and the line.
func Read(path string, data []byte) (wire.RuleFile, *wire.RuleSet, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return wire.RuleFile{}, nil, fmt.Errorf("%s: %w; save it as UTF-8", path, err)
	}
	file := wire.RuleFile{Name: SetName(path), File: path, Source: string(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")))}
	set, err := parse(file)
	file.File = filepath.Base(path)
	return file, set, err
}

func parse(file wire.RuleFile) (set *wire.RuleSet, err error) {
	path := cmp.Or(file.File, file.Name)
	switch {
	case file.Name == "":
		return nil, fmt.Errorf("%s: the rule set needs a name", path)
	case len(file.Source) > maxSourceBytes:
		return nil, fmt.Errorf("%s is over %d MiB; split it into several rule sets", path, maxSourceBytes>>20)
	case !utf8.ValidString(file.Source) || strings.Contains(file.Source, "\x00"):
		before := file.Source[:strings.IndexAny(file.Source, "\x00\uFFFD")]
		return nil, fmt.Errorf("%s:%d: this line is not UTF-8 text; save the file as UTF-8", path, 1+strings.Count(before, "\n"))
	}
	if err := policy.CheckName(file.Name); err != nil {
		return nil, err
	}
	if isData(path, file.Source) {
		set, err = parseData(path, file.Source)
	} else if set, err = syntax.Parse(path, file.Source); err == nil && set.Rules == nil && set.Default == "" {
		// Applying a file that was emptied by accident would lift its denies.
		err = fmt.Errorf("%s holds no rules; to remove a rule set, use `reach policy delete`", path)
	}
	if err != nil {
		return nil, err
	}
	set.Name = file.Name
	return set, nil
}

// isData reports whether a file is YAML or JSON. Its content counts for more than its name.
func isData(path, source string) bool {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".yaml", ".yml", ".json":
		return !hasTextRule.MatchString(source)
	}
	return !hasTextRule.MatchString(source) && startsAsData.MatchString(source)
}

func parseData(path, source string) (*wire.RuleSet, error) {
	document, err := strictfile.Single(path, []byte(source))
	if err != nil {
		return nil, err
	}
	// The section may be copied whole from a provider's configuration.
	var section struct {
		Policy wire.RuleSet `json:"policy"`
	}
	root, into := "", any(&section.Policy)
	if document.Has("policy") {
		root, into = "/policy", &section
	}
	if err := document.Decode(into); err != nil {
		return nil, err
	}
	if fault := policy.Check(&section.Policy); fault != nil {
		return nil, document.Errorf(root+fault.Pointer(), "%w", fault.Err)
	}
	return &section.Policy, nil
}
