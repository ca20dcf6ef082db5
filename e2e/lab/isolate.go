//go:build linux

package lab

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/agent-reach/reach/e2e/testbed"
)

const (
	// isolatedPID is the variable that tells a process that it is the one that Isolate started.
	isolatedPID = "LAB_ISOLATED_PID"
	// scratch is covered by a file system in memory that only this process and its children see.
	scratch   = "/run"
	hostsFile = scratch + "/hosts"
)

func isolated() bool { return os.Getenv(isolatedPID) == strconv.Itoa(os.Getpid()) }

// Isolate starts this program afresh in a network and mount namespace of its own,
// and returns there. Call it once, first in main or TestMain. Loopback works as before.
func Isolate() error {
	if isolated() {
		return furnish()
	}
	if os.Geteuid() != 0 {
		return errors.New("the lab makes namespaces and mounts; run it as root")
	}
	unshare, err := exec.LookPath("unshare")
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.Setenv(isolatedPID, strconv.Itoa(os.Getpid())); err != nil {
		return err
	}
	return syscall.Exec(unshare, append([]string{"unshare", "--net", "--mount", "--propagation", "private", self}, os.Args[1:]...), os.Environ())
}

// furnish gives the new namespaces a loopback interface and names of their own.
func furnish() error {
	if err := syscall.Mount("lab", scratch, "tmpfs", 0, ""); err != nil {
		return fmt.Errorf("mount %s: %w", scratch, err)
	}
	for name, text := range map[string]string{"hosts": "127.0.0.1 localhost\n::1 localhost\n", "resolv.conf": "nameserver 127.0.0.1\n"} {
		if err := os.WriteFile(scratch+"/"+name, []byte(text), 0o644); err != nil {
			return err
		}
		// A resolv.conf that linked into /run is gone now, which also means loopback.
		if err := syscall.Mount(scratch+"/"+name, "/etc/"+name, "", syscall.MS_BIND, ""); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("mount /etc/%s: %w", name, err)
		}
	}
	// This process has an address on each region's bridge, and only that bridge may answer for it.
	if err := os.WriteFile("/proc/sys/net/ipv4/conf/all/arp_ignore", []byte("1"), 0); err != nil {
		return err
	}
	return run("", "ip", "link", "set", "lo", "up")
}

// run runs a system tool to its end.
func run(stdin, program string, args ...string) error {
	cmd := testbed.Command(program, args...)
	cmd.Stdin = strings.NewReader(stdin)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s%s", cmd, err, output, stdin)
	}
	return nil
}

// ip runs commands of the ip tool, one on each line.
func ip(format string, args ...any) error {
	return run(fmt.Sprintf(format, args...)+"\n", "ip", "-batch", "-")
}
