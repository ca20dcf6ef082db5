package api

import (
	"context"
	"time"
)

// accountPatience lets a hub that answers pings hash a large catalog.
const accountPatience = 20 * time.Second

// askAccount asks a sibling how it stands, and reports whether it answered.
func (s *Server) askAccount(ctx context.Context, node, method string, account any) bool {
	link, patience := s.Mesh.Link(s.Region, node), statusTimeout
	if link == nil {
		return false
	} else if link.Healthy() {
		patience = accountPatience // Should it fall silent, the link fails the request.
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return link.Request(ctx, method, nil, account) == nil
}
