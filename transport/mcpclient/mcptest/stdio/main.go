// Command stdio is the tests' MCP server on standard input and output.
package main

import "github.com/agent-reach/reach/transport/mcpclient/mcptest"

func main() { mcptest.ServeStdio() }
