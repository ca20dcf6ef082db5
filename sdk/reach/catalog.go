package reach

import (
	"context"
	"slices"

	"github.com/agent-reach/reach/transport/wire"
)

// ListQuery narrows a list. The zero value asks for everything.
type ListQuery struct {
	// Capability keeps the services with this shared id, operation or SERVICE.OPERATION.
	Capability string
	Region     string
}

// Catalog is the services that a client may call or provides.
type Catalog struct {
	Services []ServiceEntry
	// Unreachable names the regions that could not be asked.
	Unreachable []string
}

// List returns the whole catalog, however many pages it takes.
func (c *Client) List(ctx context.Context, query ListQuery) (catalog Catalog, err error) {
	next := wire.ListQuery{Capability: query.Capability, Region: query.Region}
	for {
		var page wire.ServicePage
		if err := c.Request(ctx, wire.MethodList, next, &page); err != nil {
			return Catalog{}, err
		}
		catalog.Services = append(catalog.Services, page.Services...)
		catalog.Unreachable = slices.Compact(slices.Sorted(slices.Values(append(catalog.Unreachable, page.Unreachable...))))
		if next.Cursor = page.NextCursor; next.Cursor == "" {
			return catalog, nil
		}
	}
}

// Get returns a service's definition, with its schemas and instances.
func (c *Client) Get(ctx context.Context, query ServiceQuery) (detail ServiceDetail, err error) {
	err = c.Request(ctx, wire.MethodGet, query, &detail)
	return detail, err
}

// Search ranks operations against a query in plain English or Chinese.
func (c *Client) Search(ctx context.Context, query SearchQuery) (result SearchResult, err error) {
	err = c.Request(ctx, wire.MethodSearch, query, &result)
	return result, err
}
