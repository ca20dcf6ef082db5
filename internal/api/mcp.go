package api

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

const peerMCPNote = "reach.peer.mcp_note"

// TakeMCPNotes has deliver take what siblings send with [Server.RelayMCP]. It must precede any request.
func (s *Server) TakeMCPNotes(deliver func(wire.MCPNote) bool) {
	s.methods.hubs[peerMCPNote] = sibling(func(_ context.Context, _ *Server, _ peer.Hub, note wire.MCPNote) (bool, error) {
		return deliver(note), nil
	})
}

// RelayMCP offers a note to the region's other hubs, and reports whether one took it.
func (s *Server) RelayMCP(ctx context.Context, note wire.MCPNote) bool {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var taken atomic.Bool
	var asking sync.WaitGroup
	for _, link := range s.Mesh.Links(s.Region) {
		if link.Healthy() {
			asking.Go(func() {
				var took bool
				if link.Request(ctx, peerMCPNote, note, &took) == nil && took {
					taken.Store(true)
					cancel()
				}
			})
		}
	}
	asking.Wait()
	return taken.Load()
}
