package definition

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agent-reach/reach/transport/wire"
)

// maxJQBytes keeps a wrong path from filling memory.
const maxJQBytes = 1 << 20

// Transforms yields every direction of every adapter in d, with its pointer.
func Transforms(d *wire.Definition) iter.Seq2[string, *wire.Transform] {
	return func(yield func(string, *wire.Transform) bool) {
		both := func(owner string, a *wire.Adapter) bool {
			return (a.Request == nil || yield(owner+"/adapter/request", a.Request)) &&
				(a.Response == nil || yield(owner+"/adapter/response", a.Response))
		}
		if d.Adapter != nil && !both("", d.Adapter) {
			return
		}
		for i := range d.Capabilities {
			if a := d.Capabilities[i].Adapter; a != nil && !both(fmt.Sprintf("/capabilities/%d", i), a) {
				return
			}
		}
	}
}

// inlineJQ replaces each jq_file by its text, since a hub reads no file.
func (e *Entry) inlineJQ(dir string) (err error) {
	for pointer, t := range Transforms(&e.Definition) {
		if t.JQFile == "" {
			continue
		}
		if t.JQ != "" || t.Fields != nil {
			return e.document.Errorf(pointer, "give only one of fields, jq and jq_file")
		}
		path := filepath.FromSlash(t.JQFile)
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if t.JQ, err = readJQ(path); err != nil {
			return e.document.Errorf(pointer+"/jq_file", "jq_file: %w", err)
		}
		t.JQFile, e.inlined[pointer+"/jq"] = "", path
	}
	return nil
}

func readJQ(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("%w; the path is relative to the definition's file", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxJQBytes+1))
	program := strings.TrimSpace(strings.ReplaceAll(string(text), "\r\n", "\n"))
	switch {
	case err != nil:
		return "", err
	case len(text) > maxJQBytes:
		return "", fmt.Errorf("%s is over %d bytes; check that it is the right file", path, maxJQBytes)
	case !utf8.Valid(text):
		return "", errors.New(path + " is not UTF-8 text; save it as UTF-8")
	case program == "":
		return "", errors.New(path + " is empty; write a jq program in it")
	}
	return program, nil
}
