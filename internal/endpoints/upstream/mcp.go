package upstream

import "github.com/agent-reach/reach/transport/mcpclient"

// openMCP never gives a command: only a reachlet runs one.
func openMCP(t Target) (Client, error) {
	return mcpclient.New(mcpclient.Config{Endpoint: t.Endpoint, Capabilities: t.Capabilities, Dialer: t.Dialer, Secrets: t.Secrets, Limits: t.Limits})
}
