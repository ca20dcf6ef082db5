//go:build !unix

package mcpclient

import (
	"os"
	"os/exec"
)

// inOwnGroup does nothing where there are no process groups.
func inOwnGroup(*exec.Cmd) {}

func stopGroup(leader *os.Process, _ bool) {
	_ = leader.Kill() // It fails if the process has gone already.
}
