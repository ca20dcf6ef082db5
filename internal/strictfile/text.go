package strictfile

import (
	"bytes"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// toUTF8 undoes what editors do when they save: UTF-16 and byte order marks.
func toUTF8(name string, data []byte) ([]byte, error) {
	if order, ok := utf16Order(data); ok {
		var err error
		if data, err = unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Bytes(data); err != nil {
			return nil, errorAt(name, 0, "the file is not valid UTF-16; save it as UTF-8")
		}
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if utf8.Valid(data) {
		return data, nil
	}
	number := 1
	for line := range bytes.Lines(data) {
		if !utf8.Valid(line) {
			break
		}
		number++
	}
	return nil, errorAt(name, number, "this line is not UTF-8 text; save the file as UTF-8")
}

// utf16Order recognises UTF-16 by its byte order mark or an ASCII first character.
func utf16Order(data []byte) (unicode.Endianness, bool) {
	if len(data) < 2 {
		return unicode.BigEndian, false
	}
	if (data[0] == 0xFF && data[1] == 0xFE) || data[1] == 0 {
		return unicode.LittleEndian, true
	}
	return unicode.BigEndian, (data[0] == 0xFE && data[1] == 0xFF) || data[0] == 0
}

func looksLikeJSON(text []byte) bool {
	text = bytes.TrimLeft(text, " \t\r\n")
	return len(text) > 0 && (text[0] == '{' || text[0] == '[')
}

func namedJSON(name string) bool { return strings.EqualFold(filepath.Ext(name), ".json") }

func namedYAML(name string) bool {
	ext := strings.ToLower(filepath.Ext(name))
	return ext == ".yaml" || ext == ".yml"
}

func newlines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }
