package catalog

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// A page of tools ends at whichever of these it reaches first.
const (
	pageTools     = 1000
	pageToolBytes = 1 << 20
)

// Tools returns one page of this region's tools. The viewer's roles do not widen it.
func (c *Catalog) Tools(shelves *Shelves, v Viewer, query wire.ToolQuery) wire.ToolPage {
	return fill(func(yield func(wire.Tool) bool) {
		for service := range c.View().Services(max(query.Service, query.From.Service)) {
			if query.Service != "" && service.Name != query.Service {
				return
			}
			for _, tool := range c.toolsOf(shelves, v, service, &query) {
				if !yield(tool) {
					return
				}
			}
		}
	})
}

func (c *Catalog) toolsOf(shelves *Shelves, v Viewer, service *registry.Service, query *wire.ToolQuery) (tools []wire.Tool) {
	if query.Among != nil && !slices.ContainsFunc(query.Among, func(key wire.ToolKey) bool { return key.Service == service.Name }) {
		return nil
	}
	for _, version := range slices.Backward(service.Versions) {
		if v.Abroad && !version.Definition.Exported() {
			continue
		}
		for _, item := range shelves.of(version) {
			switch {
			case !item.answers(query):
			case c.Router.MayCall(v.Caller, service, version.Definition.Version, item.Operation):
				tools = append(tools, item.describe())
			case query.Name != "":
				tools = append(tools, wire.Tool{ToolKey: item.ToolKey, Name: item.name, Denied: true})
			}
		}
	}
	if len(service.Versions) > 1 {
		return distinct(tools)
	}
	return tools
}

// MergeTools joins the regions' answers to one query. Of equal tools, the earlier page's is kept.
func MergeTools(pages []wire.ToolPage) wire.ToolPage {
	var tools []wire.Tool
	var next wire.ToolKey
	for _, page := range pages {
		tools = append(tools, page.Tools...)
		if page.Next.Service != "" && (next.Service == "" || compareKeys(page.Next, next) < 0) {
			next = page.Next
		}
	}
	// Past the point where one region stopped, its tools are not known yet.
	tools = slices.DeleteFunc(tools, func(t wire.Tool) bool { return next.Service != "" && compareKeys(t.ToolKey, next) >= 0 })
	merged := fill(slices.Values(distinct(tools)))
	merged.Next = cmp.Or(merged.Next, next)
	return merged
}

// distinct orders tools, and keeps of each the first that is not denied.
func distinct(tools []wire.Tool) []wire.Tool {
	slices.SortStableFunc(tools, func(a, b wire.Tool) int {
		switch order := compareKeys(a.ToolKey, b.ToolKey); {
		case order != 0 || a.Denied == b.Denied:
			return order
		case a.Denied:
			return 1
		default:
			return -1
		}
	})
	return slices.CompactFunc(tools, func(a, b wire.Tool) bool { return a.ToolKey == b.ToolKey })
}

func fill(tools iter.Seq[wire.Tool]) (page wire.ToolPage) {
	size := 0
	for tool := range tools {
		if len(page.Tools) >= pageTools || size >= pageToolBytes {
			page.Next = tool.ToolKey
			break
		}
		page.Tools = append(page.Tools, tool)
		if size += len(tool.Description) + len(tool.Input.Schema) + len(tool.Output.Schema); tool.MCP != nil {
			size += len(tool.MCP.Tool)
		}
	}
	return page
}

func compareKeys(a, b wire.ToolKey) int {
	return cmp.Or(strings.Compare(a.Service, b.Service), strings.Compare(a.Operation, b.Operation))
}
