// Command reach is the Agent-Reach hub and its command line.
package main

import (
	"os"

	"github.com/agent-reach/reach/internal/cli"
)

func main() { os.Exit(cli.Main()) }
