package upstream

import "github.com/agent-reach/reach/transport/a2aclient"

func openA2A(t Target) (Client, error) {
	return a2aclient.New(a2aclient.Config{Endpoint: t.Endpoint, Dialer: t.Dialer, Secrets: t.Secrets, Limits: t.Limits})
}
