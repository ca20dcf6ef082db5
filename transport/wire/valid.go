package wire

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// CheckJSON refuses a value that may not travel as a payload or response.
func CheckJSON(value jsontext.Value, depth int) *Error {
	if !isPlain(value) {
		var s scanner
		s.reset(value, strict)
		s.value()
		if err := s.finish(); err != nil {
			return refusedJSON(err)
		}
	}
	return CheckDepth(value, depth)
}

func isPlain(value jsontext.Value) bool {
	s := scanners.Get().(*scanner)
	defer s.release()
	s.reset(value, quick)
	return s.value() != nil && s.finish() == nil
}

// CheckDepth refuses valid JSON that nests deeper than limit. Zero is no limit.
func CheckDepth(value jsontext.Value, limit int) *Error {
	if limit == 0 || len(value) <= 2*limit || bytes.Count(value, []byte("{"))+bytes.Count(value, []byte("[")) <= limit {
		return nil
	}
	depth, inString := 0, false
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			if depth++; depth > limit {
				return tooDeep(limit)
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return nil
}

func tooDeep(limit int) *Error {
	return Refuse(TooLarge, "the JSON nests deeper than %d levels (limits.json_depth); flatten it", limit)
}
