package wire

import (
	"bytes"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// CheckJSON refuses a value that may not travel as a payload or response.
func CheckJSON(value jsontext.Value, depth int) *Error {
	s := scanners.Get().(*scanner)
	defer s.release()
	return s.checkWhole(value, strict, depth)
}

// checkWhole reads what is not plain in closeMode.
func (s *scanner) checkWhole(value jsontext.Value, closeMode strictness, depth int) *Error {
	if s.readWhole(value, quick) != nil {
		if err := s.readWhole(value, closeMode); err != nil {
			return refusedJSON(err)
		}
	}
	return s.checkDepth(value, depth)
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func (s *scanner) readWhole(value jsontext.Value, mode strictness) error {
	s.reset(value, mode)
	s.value()
	return s.finish()
}

func (s *scanner) release() {
	s.reset(nil, s.mode)
	scanners.Put(s)
}

// CheckDepth refuses valid JSON that nests deeper than limit. Zero is no limit.
func CheckDepth(value jsontext.Value, limit int) *Error {
	if limit == 0 || len(value) <= 2*limit || bytes.Count(value, []byte("{"))+bytes.Count(value, []byte("[")) <= limit {
		return nil
	}
	if value = bytes.TrimSpace(value); (value[0] == '{' || value[0] == '[') && sizeWithin(value, limit) == tooNested {
		return tooDeep(limit)
	}
	return nil
}

func tooDeep(limit int) *Error {
	return Refuse(TooLarge, "the JSON nests deeper than %d levels (limits.json_depth); flatten it", limit)
}
