package testbed

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
)

// Patch changes a source file for one build. The file on disk stays as it is.
type Patch struct {
	// Package is an import path, and File a name in its folder.
	Package, File string
	// Old must occur exactly once in the file. If it is empty, New is a whole new file.
	Old, New string
}

// BuildPatched is [Build] with changed sources. It fails if a patch no longer applies.
func BuildPatched(ctx context.Context, dir string, patches ...Patch) (binary string, err error) {
	replace := map[string]string{}
	for i, patch := range patches {
		found := Run(ctx, Command("go", "list", "-f", "{{.Dir}}", patch.Package))
		if found.Status != 0 {
			return "", fmt.Errorf("go list %s: %s", patch.Package, found.Stderr)
		}
		original := filepath.Join(strings.TrimSpace(found.Stdout), patch.File)
		current, patchedBefore := replace[original]
		if !patchedBefore {
			current = original
		}
		text, err := patch.apply(current)
		if err != nil {
			return "", err
		}
		replace[original] = filepath.Join(dir, fmt.Sprintf("patched-%d.txt", i))
		if err := os.WriteFile(replace[original], []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	overlay := filepath.Join(dir, "overlay.json")
	listing, err := json.Marshal(map[string]any{"Replace": replace})
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(overlay, listing, 0o600); err != nil {
		return "", err
	}
	return build(ctx, dir, "reach", "-overlay", overlay)
}

func (p Patch) apply(path string) (string, error) {
	if p.Old == "" {
		return p.New, nil
	}
	source, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	if count := strings.Count(string(source), p.Old); count != 1 {
		return "", fmt.Errorf("the patch of %s/%s no longer applies: %q occurs %d times; fit it to the source", p.Package, p.File, p.Old, count)
	}
	return strings.Replace(string(source), p.Old, p.New, 1), nil
}
