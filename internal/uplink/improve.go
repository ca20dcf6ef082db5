package uplink

import (
	"context"

	"github.com/agent-reach/reach/internal/sleep"
)

// betterRoutes lists the routes that the link would rather use than that of s:
// a proxy that the user named, and then a WebSocket in place of polling.
func (l *Link) betterRoutes(s *session) (routes []Route) {
	for _, proxy := range l.hubs.proxies() {
		if proxy == s.hub {
			routes = nil
			break
		}
		routes = append(routes, Route{proxy, l.allowed(proxy)})
	}
	if s.transport == Polling && l.allowed(s.hub) == Auto {
		routes = append(routes, Route{s.hub, WebSocket})
	}
	return routes
}

// seekBetter tries the better routes, ever less often, until ctx ends. It yields the first session that opens.
func (l *Link) seekBetter(ctx context.Context, s *session) <-chan dialResult {
	routes := l.betterRoutes(s)
	if len(routes) == 0 {
		return nil
	}
	found := make(chan dialResult)
	l.attempt(ctx, s.hub, found, func() (*session, error) {
		for pauses := backoff(l.firstStep); sleep.For(ctx, pauses.next()); {
			for _, route := range routes {
				if better, err := l.connect(ctx, route); err == nil {
					return better, nil
				}
			}
		}
		return nil, ctx.Err()
	})
	return found
}
