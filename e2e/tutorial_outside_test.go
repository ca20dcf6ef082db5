//go:build outside

package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
)

// installPatience is for making a virtual environment and building a wheel.
const installPatience = 3 * time.Minute

var (
	// tutorialBlock is a code block with the prose before it.
	tutorialBlock = regexp.MustCompile("(?s)(.*?)```(\\w+)\n(.*?)```")
	saveAs        = regexp.MustCompile("Save this as `(.+?)`")
)

// TestOutsideTutorial does what docs/tutorial.md says. It needs sh, and a python
// that has hatchling and the SDK's dependencies, so that pip fetches nothing.
func TestOutsideTutorial(t *testing.T) {
	page, err := os.ReadFile("../docs/tutorial.md")
	check(t, err)
	firstCall, _, _ := strings.Cut(string(page), "```text")
	lines := map[string]int{}
	for _, block := range tutorialBlock.FindAllStringSubmatch(firstCall, -1) {
		lines[block[2]] += strings.Count(block[3], "\n")
	}
	if lines["sh"] > 4 || lines["python"] > 15 || len(lines) != 2 {
		t.Errorf("the first call takes these lines: %v", lines)
	}

	r := newTutorialReader(t)
	for _, block := range tutorialBlock.FindAllStringSubmatch(string(page), -1) {
		switch prose, language, code := block[1], block[2], block[3]; language {
		case "sh":
			if strings.Contains(prose, "Stop the agent") {
				check(t, r.latest.Signal(os.Interrupt))
				check(t, r.latest.Wait(t.Context()))
			}
			for line := range strings.Lines(code) {
				r.enter(line)
			}
		case "text":
			r.sees(code)
		default:
			check(t, os.WriteFile(filepath.Join(r.dir, saveAs.FindStringSubmatch(prose)[1]), []byte(code), 0o600))
		}
	}
}

// tutorialReader has what the page's first paragraph asks for.
type tutorialReader struct {
	t       *testing.T
	dir     string
	env     []string
	latest  *testbed.Process
	printed string
}

func newTutorialReader(t *testing.T) *tutorialReader {
	r := &tutorialReader{t: t, dir: t.TempDir()}
	sdk, err := filepath.Abs("../sdk")
	check(t, err)
	check(t, os.Symlink(sdk, filepath.Join(r.dir, "sdk")))
	r.enter("python -m venv --system-site-packages --without-pip venv")
	// This pip installs into the new environment, and takes no time to make.
	check(t, os.WriteFile(filepath.Join(r.dir, "venv/bin/pip"), []byte("#!/bin/sh\nexec python -m pip \"$@\"\n"), 0o700))
	r.env = []string{
		"PATH=" + strings.Join([]string{filepath.Join(r.dir, "venv/bin"), filepath.Dir(binary), os.Getenv("PATH")}, ":"),
		"REACH_DEV_DIR=" + filepath.Join(r.dir, "dev"),
		"PIP_NO_INDEX=1", "PIP_NO_BUILD_ISOLATION=0", // pip reads the second the other way round
		"PYTHONPATH=",
	}
	return r
}

func (r *tutorialReader) command(line string) *exec.Cmd {
	cmd := testbed.Command("sh", "-c", "exec env "+line)
	cmd.Dir, cmd.Env = r.dir, append(cmd.Env, r.env...)
	return cmd
}

func (r *tutorialReader) enter(line string) {
	t, cmd := r.t, r.command(line)
	switch {
	case strings.HasPrefix(line, "reach dev"):
		r.latest, _ = startUntil(t, cmd, "Ready.")
	case strings.Contains(line, "# stays up"):
		r.latest, _ = startUntil(t, cmd, "")
		eventually(t, "the agent", func() bool { return testbed.Run(t.Context(), r.command("reach ping greeter")).Status == 0 })
	default:
		ctx, cancel := context.WithTimeout(t.Context(), installPatience)
		defer cancel()
		var output strings.Builder
		cmd.Stdout, cmd.Stderr = &output, &output
		process, err := testbed.StartProcess(cmd)
		check(t, err)
		err = process.Wait(ctx)
		r.printed = output.String()
		if t.Logf("$ %s%s", line, r.printed); (err != nil) != strings.Contains(line, "# fails") {
			t.Fatalf("it ended with: %v", err)
		}
	}
}

// sees checks the last command's output against lines in which … stands for any text.
func (r *tutorialReader) sees(shown string) {
	for line := range strings.Lines(shown) {
		pattern := strings.NewReplacer(" … ", ".*", "… ", ".*", " …", ".*").Replace(regexp.QuoteMeta(strings.TrimSpace(line)))
		if !regexp.MustCompile("(?m)^" + pattern + "$").MatchString(r.printed) {
			r.t.Fatalf("the page shows %q, but the output is:\n%s", line, r.printed)
		}
	}
}
