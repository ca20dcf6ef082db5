//go:build outside

package runbook_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// previousRelease is the commit that today's hubs must work beside.
const previousRelease = "e08f1d9"

// buildPrevious needs git, tar and the repository's history.
func buildPrevious(t *testing.T) string {
	dir := t.TempDir()
	archive := filepath.Join(dir, "source.tar")
	for _, words := range [][]string{
		{"git", "-C", "../..", "archive", "-o", archive, previousRelease},
		{"tar", "-C", dir, "-xf", archive},
		{"go", "-C", dir, "build", "-buildvcs=false", "-o", "reach", "./cmd/reach"},
	} {
		if output, err := exec.CommandContext(t.Context(), words[0], words[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", words, err, output)
		}
	}
	return filepath.Join(dir, "reach")
}

func TestOutsideUpgradeAndRollBack(t *testing.T) {
	previous := buildPrevious(t)
	s := newSite(t, previous, threeHubs, "eu=eu-1")
	for folder, program := range map[string]string{"old": previous, "new": binary} {
		check(t, os.Mkdir(s.path(folder), 0o700))
		check(t, os.Symlink(program, s.path(folder+"/reach")))
	}
	s.provide("stock", "us-2")
	s.provide("beer", "eu-1")
	s.traffic("eu-1", "stock")
	s.traffic("us-1", "stock", "beer")

	var written []string
	awaitCalls, older := s.afterCommand, 3
	step := -1
	s.afterCommand = func(line string) {
		awaitCalls(line)
		if !strings.HasPrefix(line, "reach cluster status") {
			return
		}
		older += step
		if status := s.run("reach cluster status"); strings.Count(status, "older") != older {
			t.Fatalf("%d hubs are older, but the status is:\n%s", older, status)
		}
		for _, node := range []string{"us-1", "us-3"} {
			name := "agent-" + strconv.Itoa(len(written))
			s.run("reach auth issue " + name + " --out " + name + " --hub " + s.hub(node).API)
			written = append(written, name)
		}
		if older == 1 && step < 0 {
			s.refused("reach federation remove eu --force --hub "+s.hub("us-1").API, "hub us-3 runs an older release")
			s.refused("reach cluster remove us-3 --hub "+s.hub("us-1").API, "stop it with SIGTERM")
		}
		s.wantOneHash()
	}
	s.follow("Upgrade")
	step = 1
	s.follow("Roll back")
	wantText(t, s.run("reach auth list"), written...)
}

func (s *site) wantOneHash() {
	hubs := s.status().Hubs
	for _, hub := range hubs {
		if hub.StateHash != hubs[0].StateHash {
			s.t.Fatalf("the hubs differ: %+v", hubs)
		}
	}
}
