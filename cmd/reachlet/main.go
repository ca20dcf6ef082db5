// Command reachlet is the sidecar that lets any program use Agent-Reach with plain HTTP.
package main

import (
	"os"

	"github.com/agent-reach/reach/internal/reachlet/command"
)

func main() { os.Exit(command.Main()) }
