//go:build outside

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
)

// memoryCgroup makes a cgroup beneath this process's own, which goes when the test ends.
func memoryCgroup(t *testing.T, bytes int) (dir string) {
	t.Helper()
	own, unified := ownMemoryCgroup(t)
	limit := "memory.limit_in_bytes"
	if unified {
		limit = "memory.max"
		delegateMemory(t, own)
	}
	dir = childCgroup(t, own, "reach-hub-")
	setCgroup(t, dir, limit, strconv.Itoa(bytes))
	return dir
}

func ownMemoryCgroup(t *testing.T) (dir string, unified bool) {
	listing, err := os.ReadFile("/proc/self/cgroup")
	check(t, err)
	for line := range strings.Lines(string(listing)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if slices.Contains(strings.Split(fields[1], ","), "memory") {
			return filepath.Join("/sys/fs/cgroup/memory", fields[2]), false
		}
		if fields[1] == "" {
			dir = filepath.Join("/sys/fs/cgroup", fields[2])
		}
	}
	return dir, true
}

// delegateMemory steps aside into a leaf, since a v2 cgroup cannot both hold processes and limit its children.
func delegateMemory(t *testing.T, own string) {
	enabled, err := os.ReadFile(filepath.Join(own, "cgroup.subtree_control"))
	check(t, err)
	if strings.Contains(string(enabled), "memory") {
		return
	}
	pid := strconv.Itoa(os.Getpid())
	setCgroup(t, childCgroup(t, own, "reach-test-"), "cgroup.procs", pid)
	t.Cleanup(func() { setCgroup(t, own, "cgroup.procs", pid) })
	setCgroup(t, own, "cgroup.subtree_control", "+memory")
	t.Cleanup(func() { setCgroup(t, own, "cgroup.subtree_control", "-memory") })
}

const cgroupAdvice = "run the test in a cgroup of its own: go test -exec 'systemd-run --user --scope -p Delegate=yes'"

func childCgroup(t *testing.T, parent, prefix string) string {
	dir, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		t.Fatalf("%v; %s", err, cgroupAdvice)
	}
	t.Cleanup(func() {
		check(t, testbed.Until(context.Background(), func(context.Context) error { return os.Remove(dir) }))
	})
	return dir
}

func setCgroup(t *testing.T, dir, file, value string) {
	if err := os.WriteFile(filepath.Join(dir, file), []byte(value), 0); err != nil {
		t.Fatalf("%v; %s", err, cgroupAdvice)
	}
}

// confinedBinary is the reach program, which enters cgroup first if it is to run that hub.
func confinedBinary(t *testing.T, cgroup, node string) string {
	path := filepath.Join(t.TempDir(), "reach")
	script := fmt.Sprintf("#!/bin/sh\ncase \"$*\" in hub*/%s/*) echo $$ >%q/cgroup.procs || exit;; esac\nexec %q \"$@\"\n", node, cgroup, binary)
	check(t, os.WriteFile(path, []byte(script), 0o700))
	return path
}

// peakRSS is in MiB.
func peakRSS(t *testing.T, pid int) (peak int) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	check(t, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &peak)
	check(t, err)
	return peak >> 10
}
