package strictfile

import (
	"errors"
	"regexp"
)

// pasteFaults are what comes along with text copied from a web page or a chat.
// Parsers report them as something else, and often on another line.
var pasteFaults = []struct {
	sign     *regexp.Regexp
	jsonOnly bool
	cause    string
}{
	{regexp.MustCompile("(?m)^(```|~~~)"), false, "this is a Markdown code fence; remove it and its partner"},
	{regexp.MustCompile(`(?m)^[ \t-]*("[^"\n]*"|[\pL\pN_.-]+)(:[\x{A0}\x{202F}]|[\x{A0}\x{202F}]+:)`), false,
		"a no-break space follows the key; replace it with an ordinary space"},
	{regexp.MustCompile(`(?m)^ *[\x{A0}\x{202F}][\x{A0}\x{202F} ]*\S`), false, "this line is indented with no-break spaces; replace them with ordinary spaces"},
	{regexp.MustCompile(`(?m)^([^"\n]|"([^"\\\n]|\\.)*")*?(^|[\s,{\[])(//|/\*|#)`), true, "JSON has no comments; remove this one, or write the file as YAML"},
}

// commentThenJSON is a file that would look like JSON but for the comments above it.
var commentThenJSON = regexp.MustCompile(`^\s*(//|/\*)`)

// blamePaste replaces err, the failure to read text, with the paste fault that explains it, if there is one.
func blamePaste(name string, text []byte, err error, isSyntax bool) error {
	if err == nil || errors.Is(err, errDuplicateKey) {
		return err
	}
	isJSON := commentThenJSON.Match(text) || !namedYAML(name) && looksLikeJSON(text)
	for _, fault := range pasteFaults {
		at := fault.sign.FindIndex(text)
		if at == nil || fault.jsonOnly && !isJSON {
			continue
		}
		// Inside a long string these are harmless, so a well-formed file must have failed at that place.
		line := 1 + newlines(text[:at[1]-1])
		if failure, ok := errors.AsType[*Error](err); isSyntax || ok && failure.Line <= line && line <= failure.Line+1 {
			return errorAt(name, line, "%s", fault.cause)
		}
	}
	return err
}
