package mcpserver

import (
	"context"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	keptBindings = 4096
	// bindingLife bounds how long a tool is called in its old shape by a client that has not listed it again.
	bindingLife = 5 * time.Second
)

// binding is what it takes to call a tool. It allows nothing: the router decides each call.
type binding struct {
	wire.ToolKey
	// isMCP is set if the response is an MCP result already.
	isMCP bool
	// input and output are the Member of the tool's schemas.
	input, output string
	mirrors       []mirror
	expires       time.Time
}

type bindingKey struct{ service, name string }

// known spares calls the question of what their tool's name stands for.
type known struct {
	bindings *lru.Cache[bindingKey, *binding]
}

func newKnown() known {
	bindings, _ := lru.New[bindingKey, *binding](keptBindings) // It refuses only a size below one.
	return known{bindings}
}

// forgetChanged drops the bindings of tools that a client has just been shown, and may know better.
func (k known) forgetChanged(view View, tools []wire.Tool) {
	for i := range tools {
		k.bindings.Remove(bindingKey{view.Service, view.nameOf(&tools[i])})
	}
}

// bind finds a tool by its name. It finds a denied one too, so that the router denies and records the call.
func (c *client) bind(ctx context.Context, name string) (*binding, *wire.Error) {
	key := bindingKey{c.view.Service, name}
	if b, ok := c.known.bindings.Get(key); ok && time.Now().Before(b.expires) {
		return b, nil
	}
	page, err := ask[wire.ToolPage](ctx, c.backend, wire.MethodTools, wire.ToolQuery{Service: c.view.Service, Name: name})
	switch {
	case err != nil:
		refusal := wire.Classify(err)
		refusal.Executed = wire.No
		return nil, refusal
	case len(page.Tools) == 0 && len(page.Unreachable) > 0:
		return nil, wire.Refuse(wire.NoAvailableAgent, "no region that answers has the tool %.128q, and %s cannot be asked", name, strings.Join(page.Unreachable, ", "))
	case len(page.Tools) == 0:
		return nil, wire.Refuse(wire.ServiceNotFound, "there is no tool %.128q; list the tools again", name)
	}
	tool := &page.Tools[0]
	b := &binding{ToolKey: tool.ToolKey, isMCP: tool.MCP != nil, input: tool.Input.Member, output: tool.Output.Member, expires: time.Now().Add(bindingLife)}
	if b.mirrors = mirrorsIn(tool.Input.Schema, nil); b.isMCP {
		b.mirrors = mirrorsIn(member(tool.MCP.Tool, "inputSchema"), nil)
	}
	if !tool.Denied {
		c.known.bindings.Add(key, b)
	}
	return b, nil
}
