package mirror

import (
	"slices"
	"strings"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// pageBytes ends a page early, so that huge services do not make a huge message.
const pageBytes = 1 << 20

// Page is a page of a list that says whether it may be out of date.
type Page struct {
	wire.ServicePage
	Stale      bool      `json:"stale,omitzero"`
	StaleSince time.Time `json:"stale_since,omitzero"`
}

// List answers a query, unless the mirror has never been filled. The mirror
// knows no shared ids, so a capability matches only an operation or SERVICE.OPERATION.
func (m *Mirror) List(query wire.ListQuery) (page Page, filled bool) {
	s := m.snapshot()
	page = Page{Stale: !s.staleSince.IsZero(), StaleSince: s.staleSince}
	inRegion := func(region string) bool { return query.Region == "" || query.Region == region }
	page.Unreachable = slices.DeleteFunc(s.unreachable, func(region string) bool { return !inRegion(region) })

	first, _ := slices.BinarySearchFunc(s.entries, query.Cursor, func(e wire.CatalogEntry, cursor string) int { return strings.Compare(e.Service, cursor) })
	limit, size, last := query.PageSize(), 0, ""
	for _, entry := range s.entries[first:] {
		if !inRegion(entry.Region) || !offers(&entry.ServiceEntry, query.Capability) {
			continue
		}
		// A cursor is a name, so a service is never split between pages.
		if entry.Service != last && (len(page.Services) >= limit || size >= pageBytes) {
			page.NextCursor = entry.Service
			break
		}
		page.Services, size, last = append(page.Services, entry.ServiceEntry), size+entry.Size(), entry.Service
	}
	return page, s.filled
}

func offers(entry *wire.ServiceEntry, capability string) bool {
	wanted := wire.FoldOperation(capability)
	return wanted == "" || slices.ContainsFunc(entry.Operations, func(operation string) bool {
		return wanted == wire.FoldOperation(operation) || wanted == wire.FoldOperation(entry.Service+"."+operation)
	})
}
