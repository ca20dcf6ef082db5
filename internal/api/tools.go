package api

import (
	"context"
	"slices"

	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/internal/fanout"
	"github.com/agent-reach/reach/transport/wire"
)

const peerTools = "reach.peer.tools"

// toolLister answers for tools, here and in the other regions.
type toolLister struct{ shelves catalog.Shelves }

func addToolMethods(t *table) {
	l := new(toolLister)
	t.clients[wire.MethodTools], t.hubs[peerTools] = answer(l.everywhere), answerRegion(l.here)
}

func (l *toolLister) here(_ context.Context, s *Server, v catalog.Viewer, query wire.ToolQuery) (wire.ToolPage, error) {
	if len(query.Among) > wire.MaxHits {
		return wire.ToolPage{}, wire.Refuse(wire.TooLarge, "among names more than %d operations; ask for fewer at once", wire.MaxHits)
	}
	return s.Catalog.Tools(&l.shelves, v, query), nil
}

func (l *toolLister) everywhere(ctx context.Context, s *session, query wire.ToolQuery) (wire.ToolPage, error) {
	local, err := l.here(ctx, s.Server, s.viewer(), query)
	if err != nil || settles(query, local) {
		return local, err
	}
	regions := s.Federation.Names()
	if query.Service != "" {
		regions = s.Federation.Offering(query.Service, "")
	}
	// A call waits on a question for one tool, which must not wait for a silent region in turn.
	asking, found := context.WithCancel(ctx)
	defer found()
	pages, failures := fanout.Try(regions, func(region string) (wire.ToolPage, error) {
		page, err := toolsIn(asking, s, region, query)
		if settles(query, page) {
			found()
		}
		return page, err
	})
	page := catalog.MergeTools(slices.Insert(pages, 0, local))
	for i, failure := range failures {
		if failure != nil && (query.Name == "" || len(page.Tools) == 0) {
			page.Unreachable = append(page.Unreachable, regions[i])
		}
	}
	return page, ctx.Err()
}

// settles reports whether a page holds the one tool that was asked for.
func settles(query wire.ToolQuery, page wire.ToolPage) bool {
	return query.Name != "" && len(page.Tools) > 0 && !page.Tools[0].Denied
}

// toolsIn asks another region, and takes out what this one would not let through.
func toolsIn(ctx context.Context, s *session, region string, query wire.ToolQuery) (wire.ToolPage, error) {
	page, err := askRegion[wire.ToolPage](ctx, s, region, peerTools, query)
	for i := range page.Tools {
		if tool := &page.Tools[i]; !s.Router.MayForward(s.caller.Load(), region, tool) {
			*tool = wire.Tool{ToolKey: tool.ToolKey, Name: tool.Name, Denied: true}
		}
	}
	if query.Name == "" {
		page.Tools = slices.DeleteFunc(page.Tools, func(tool wire.Tool) bool { return tool.Denied })
	}
	return page, err
}
