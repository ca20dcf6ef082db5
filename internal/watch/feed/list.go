package feed

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// MethodEntries is asked of another region. It takes a viewer and a [Query], and gives a [Page].
const MethodEntries = "reach.peer.catalog_entries"

const pageBytes = 1 << 20

// Query asks for the entries of some services, in order of name, or with none of all.
type Query struct {
	Services []string `json:"services,omitempty"`
	// From is the name to start at.
	From string `json:"from,omitempty"`
}

// Page is part of the answer to a [Query].
type Page struct {
	Entries []wire.CatalogEntry `json:"entries"`
	Next    string              `json:"next,omitempty"`
}

// Catalog shows a viewer what it may see of a service.
type Catalog interface {
	Get(viewer catalog.Viewer, query wire.ServiceQuery) (wire.ServiceDetail, error)
}

// Page lists this region's services for a viewer.
func (f *Feed) Page(from Catalog, viewer catalog.Viewer, query Query) (page Page) {
	view, size := f.View(), 0
	services := view.Services(query.From)
	if len(query.Services) > 0 {
		services = func(yield func(*registry.Service) bool) {
			for _, name := range query.Services {
				if service := view.Service(name); service != nil && name >= query.From && !yield(service) {
					return
				}
			}
		}
	}
	for service := range services {
		entries := f.entries(from, viewer, service)
		if size >= pageBytes && len(entries) > 0 {
			page.Next = service.Name
			break
		}
		for _, entry := range entries {
			page.Entries, size = append(page.Entries, entry), size+entry.Size()
		}
	}
	return page
}

func (f *Feed) entries(from Catalog, viewer catalog.Viewer, service *registry.Service) (entries []wire.CatalogEntry) {
	counts := f.count(service.Name)
	for _, version := range service.Versions {
		d := version.Definition
		shown, err := from.Get(viewer, wire.ServiceQuery{Service: d.Service, Version: d.Version})
		if err != nil {
			continue // It is not for this viewer.
		}
		entry := d.Entry(f.Region, shown.Capabilities)
		if i := slices.IndexFunc(counts, func(c headcount) bool { return c.version == d.Version }); i >= 0 {
			entry.Instances, entry.Online = counts[i].instances, counts[i].online
		}
		sum := sha256.Sum256(fmt.Append(nil, version.Digest, entry.Operations))
		entries = append(entries, wire.CatalogEntry{ServiceEntry: entry, Digest: hex.EncodeToString(sum[:12])})
	}
	return entries
}
