package apply

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	// maxFileBytes is far above what a hub accepts. It only keeps a wrong file from filling memory.
	maxFileBytes = 256 << 20
	// sniffBytes is how much is read of a file whose name says nothing.
	sniffBytes = 64 << 10
)

var (
	dataExtensions = []string{".yaml", ".yml", ".json"}
	ruleExtensions = []string{".policy", ".rules"}
	// notInput matches prose, jq programs, and what editors and merges leave behind.
	notInput = regexp.MustCompile(`(?i)(\.(md|rst|jq|bak|old|orig|rej|swp|tmp|example|disabled)|~|#)$|^readme`)
	// startsAsRules matches text whose first word, comments aside, opens a rule.
	startsAsRules = regexp.MustCompile(`^\x{FEFF}?(?:\s|(?:#|//).*\n|default\b.*\n)*(?:policy|rule)(?:\s+["“'][^\n]*|\s+[^\s:]+)?\s*\{`)
)

func hasExtension(path string, extensions []string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// finder lists the files to read, each once, however many links lead to it.
type finder struct {
	files  []string
	seen   map[string]bool
	faults []error
}

// visit takes a file or a folder. A file that the user named is never passed over.
func (f *finder) visit(path string, named bool) {
	info, err := os.Stat(path)
	if err != nil {
		f.faults = append(f.faults, fmt.Errorf("%w; check the path", err))
		return
	}
	if f.seen[realPath(path)] || !info.IsDir() && !named && (!info.Mode().IsRegular() || !isInput(path)) {
		return
	}
	if f.seen[realPath(path)] = true; !info.IsDir() {
		f.files = append(f.files, path)
		return
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		f.faults = append(f.faults, err)
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			f.visit(filepath.Join(path, entry.Name()), false)
		}
	}
}

func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func isInput(path string) bool {
	if hasExtension(path, dataExtensions) || hasExtension(path, ruleExtensions) {
		return true
	}
	if notInput.MatchString(filepath.Base(path)) {
		return false
	}
	// One that cannot be read might hold a deny, so it is kept and reported.
	start, err := readUpTo(path, sniffBytes)
	return err != nil || startsAsRules.Match(start)
}

func readUpTo(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}
