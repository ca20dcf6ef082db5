package local

import (
	"github.com/agent-reach/reach/transport/mcpserver"
	"github.com/agent-reach/reach/transport/wire"
)

func (s *Server) mountMCP(limits wire.Limits) {
	s.mcp = mcpserver.New(mcpserver.Config{Gate: &s.gate, Limits: limits})
	s.routes.Handle(mcpserver.Path, s.mcp)
	s.routes.Handle(mcpserver.Path+"/", s.mcp)
}
