// Package apply makes what an operator has written into a region equal to a
// folder of files: [Read] checks the files, [Files.Plan] compares them with the
// region, and [Plan.Run] makes the changes in an order that opens no gap.
package apply

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/agent-reach/reach/internal/definition"
	"github.com/agent-reach/reach/internal/strictfile"
)

// Files is what a set of files asks for.
type Files struct {
	services map[string][]*version
	ruleSets map[string]*ruleSet
	grants   map[string]*grant
	shifts   map[string]*shift
	// programs holds the real paths of the files that a jq_file names.
	programs map[string]bool
}

// place is where something is written.
type place struct {
	file string
	line int
}

func (p place) String() string { return fmt.Sprintf("%s:%d", p.file, p.line) }

func (p place) errorf(format string, args ...any) error {
	return &strictfile.Error{File: p.file, Line: p.line, Err: fmt.Errorf(format, args...)}
}

// Read reads files and folders. Its error joins every fault, each with its file and line.
func Read(paths ...string) (*Files, error) {
	found := finder{seen: map[string]bool{}}
	for _, path := range paths {
		found.visit(path, true)
	}
	f := &Files{
		services: map[string][]*version{}, ruleSets: map[string]*ruleSet{}, grants: map[string]*grant{}, shifts: map[string]*shift{},
		programs: map[string]bool{},
	}
	faults := make([]error, len(found.files))
	for i, path := range found.files {
		faults[i] = f.readFile(path)
	}
	for i, path := range found.files {
		if f.programs[realPath(path)] {
			faults[i] = nil
		}
	}
	return f, errors.Join(append(found.faults, faults...)...)
}

func (f *Files) empty() bool { return len(f.services)+len(f.ruleSets)+len(f.grants)+len(f.shifts) == 0 }

func (f *Files) readFile(path string) error {
	data, err := readUpTo(path, maxFileBytes+1)
	switch {
	case err != nil:
		return err
	case len(data) > maxFileBytes:
		return fmt.Errorf("%s is larger than %d MiB; check that it belongs here", path, maxFileBytes>>20)
	case hasExtension(path, ruleExtensions) || startsAsRules.Match(data):
		return f.addRules(path, data)
	}
	documents, err := strictfile.Documents(path, data)
	switch {
	case err != nil:
		return err
	case len(documents) == 0:
		// It may have been emptied by accident, and a prune would remove what it held.
		return place{path, 1}.errorf("the file is empty; fill it in or remove it")
	case len(documents) == 1 && holdsRules(documents[0]):
		return f.addRules(path, data)
	}
	var faults []error
	for _, document := range documents {
		switch {
		case definition.Is(document):
			if bytes.Contains(data, []byte(jqFileKey)) {
				var tree any
				_ = document.Decode(&tree) // addDefinition reports what is wrong with it.
				f.notePrograms(tree, filepath.Dir(path))
			}
			err = f.addDefinition(path, document)
		case document.Has("grants") || document.Has("shifts"):
			err = f.addSettings(path, document)
		case holdsRules(document):
			err = document.Errorf("", "a rule set is named after its file; give these rules a file of their own")
		default:
			err = cmp.Or(document.Decode(&kinds{}), document.Errorf("", "this is not a definition, rules, grants or shifts; move it out of the folder"))
			err = fmt.Errorf("%w (a document needs one of the keys service, agent_id, rules, grants and shifts)", err)
		}
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}

// kinds has the keys that tell what a document is, so that a misspelt one is named with the nearest.
type kinds struct {
	Service any `json:"service"`
	AgentID any `json:"agent_id"`
	Rules   any `json:"rules"`
	Grants  any `json:"grants"`
	Shifts  any `json:"shifts"`
}

func holdsRules(d *strictfile.Document) bool {
	return slices.ContainsFunc([]string{"rules", "default", "policy"}, d.Has) &&
		!definition.Is(d) && !slices.ContainsFunc([]string{"grants", "shifts", "capabilities"}, d.Has)
}

const jqFileKey = "jq_file"

func (f *Files) notePrograms(tree any, dir string) {
	switch node := tree.(type) {
	case []any:
		for _, item := range node {
			f.notePrograms(item, dir)
		}
	case map[string]any:
		for key, value := range node {
			if name, ok := value.(string); ok && key == jqFileKey {
				if !filepath.IsAbs(name) {
					name = filepath.Join(dir, name)
				}
				f.programs[realPath(name)] = true
			}
			f.notePrograms(value, dir)
		}
	}
}
