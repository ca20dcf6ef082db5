package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-reach/reach/e2e/testbed"
)

func scenarioNames(all []scenario) (names []string) {
	for _, sc := range all {
		names = append(names, sc.name)
	}
	return names
}

// choose returns the scenarios that the flags ask for, changed as they say.
func (s settings) choose(all []scenario) (chosen []scenario, err error) {
	for _, name := range s.scenarios {
		if names := scenarioNames(all); !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no scenario %q; choose from %s", name, strings.Join(names, ", "))
		}
	}
	var sideNames []string
	for _, sc := range all {
		if s.scenarios != nil && !slices.Contains(s.scenarios, sc.name) {
			continue
		}
		sc.sides = slices.DeleteFunc(slices.Clone(sc.sides), func(sd side) bool { return s.onlyOurs && sd.peer })
		for _, sd := range sc.sides {
			sideNames = append(sideNames, sd.name)
		}
		sc.sides = slices.DeleteFunc(sc.sides, func(sd side) bool { return s.sides != nil && !slices.Contains(s.sides, sd.name) })
		sc.runs, sc.duration = cmp.Or(s.runs, sc.runs, defaultRuns), cmp.Or(s.duration, sc.duration, defaultDuration)
		sc.shape = shape{
			Connections: cmp.Or(s.shape.Connections, sc.shape.Connections), InFlight: cmp.Or(s.shape.InFlight, sc.shape.InFlight),
			Providers: cmp.Or(s.shape.Providers, sc.shape.Providers), PayloadBytes: cmp.Or(s.shape.PayloadBytes, sc.shape.PayloadBytes),
			Prose: sc.shape.Prose,
		}
		if len(sc.sides) > 0 {
			chosen = append(chosen, sc)
		}
	}
	slices.Sort(sideNames)
	for _, name := range s.sides {
		if !slices.Contains(sideNames, name) {
			return nil, fmt.Errorf("there is no side %q here; choose from %s", name, strings.Join(slices.Compact(sideNames), ", "))
		}
	}
	return chosen, nil
}

// findPrograms returns the path of each program that the scenarios need, so that
// a missing one is found before any has run. Ours are built into dir unless they are in prebuilt.
func findPrograms(ctx context.Context, chosen []scenario, prebuilt, dir string) (map[string]string, error) {
	paths := map[string]string{}
	for _, sc := range chosen {
		for _, sd := range sc.sides {
			for _, name := range sd.needs {
				if paths[name] != "" {
					continue
				}
				path, err := findProgram(ctx, name, prebuilt, dir)
				if err != nil {
					return nil, fmt.Errorf("the side %s of %s needs %s: %w", sd.name, sc.name, name, err)
				}
				if paths[name], err = filepath.Abs(path); err != nil {
					return nil, err
				}
			}
		}
	}
	return paths, nil
}

func findProgram(ctx context.Context, name, prebuilt, dir string) (string, error) {
	build, ours := map[string]func(context.Context, string) (string, error){"reach": testbed.Build, "reachlet": testbed.BuildReachlet}[name]
	switch {
	case ours && prebuilt != "":
		return exec.LookPath(prebuilt + string(filepath.Separator) + name)
	case ours:
		fmt.Fprintln(os.Stderr, "building", name)
		return build(ctx, dir)
	}
	// Debian leaves /usr/sbin off a user's PATH.
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%w; install it, or leave it out with -scenario or -side", exec.ErrNotFound)
}
