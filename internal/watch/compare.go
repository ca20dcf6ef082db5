package watch

import (
	"context"
	"maps"
	"slices"

	"github.com/agent-reach/reach/transport/wire"
)

// pieceBytes is the size past which an event is sent and another begun.
const pieceBytes = 64 << 10

// watcher remembers just enough of what it has told to see what differs.
type watcher struct {
	source      Source
	out         pieces
	told        map[string]shelf // by region
	unreachable map[string]bool
}

// shelf is one region's versions, by service.
type shelf map[string][]version

type version struct {
	name, digest      string
	instances, online int
}

func versionOf(e *wire.CatalogEntry) version {
	return version{e.Version, e.Digest, e.Instances, e.Online}
}

func indexOf(versions []version, name string) int {
	return slices.IndexFunc(versions, func(v version) bool { return v.name == name })
}

// refresh lists some services of a region, or with nil all, and tells what differs.
func (w *watcher) refresh(ctx context.Context, region string, services []string) {
	services = slices.Compact(slices.Sorted(slices.Values(services)))
	entries, err := w.source.List(ctx, region, services)
	switch {
	case ctx.Err() != nil:
		return
	case err != nil:
		entries, services = nil, nil
		if !w.unreachable[region] {
			w.unreachable[region], w.out.event.Unreachable = true, []string{region}
			w.out.grow(len(region))
		}
	case w.unreachable[region]:
		delete(w.unreachable, region)
		w.out.event.Reachable = []string{region}
		w.out.grow(len(region))
	}
	if w.told[region] == nil {
		w.told[region] = shelf{}
	}
	if services == nil {
		services = slices.Sorted(maps.Keys(w.told[region]))
	}
	w.compare(region, services, entries)
	w.out.flush()
}

// compare takes entries as all that there now is of services, and of any others among them.
func (w *watcher) compare(region string, services []string, entries []wire.CatalogEntry) {
	told, now, event := w.told[region], shelf{}, &w.out.event
	for _, entry := range entries {
		now[entry.Service] = append(now[entry.Service], versionOf(&entry))
		switch i := indexOf(told[entry.Service], entry.Version); {
		case i < 0:
			event.Added = append(event.Added, entry)
		case told[entry.Service][i] != versionOf(&entry):
			event.Changed = append(event.Changed, entry)
		default:
			continue
		}
		w.out.grow(entry.Size())
	}
	for _, service := range services {
		for _, old := range told[service] {
			if indexOf(now[service], old.name) < 0 {
				gone := wire.CatalogEntry{ServiceEntry: wire.ServiceEntry{Service: service, Version: old.name, Region: region}}
				event.Removed = append(event.Removed, gone.Key())
				w.out.grow(gone.Size())
			}
		}
		delete(told, service)
	}
	maps.Copy(told, now)
}

// pieces cuts what is to be told into events of bounded size.
type pieces struct {
	emit  func(wire.CatalogEvent)
	event wire.CatalogEvent
	bytes int
}

func (p *pieces) grow(bytes int) {
	if p.bytes += bytes; p.bytes >= pieceBytes {
		p.flush()
	}
}

func (p *pieces) flush() {
	if p.bytes > 0 {
		p.emit(p.event)
		p.event, p.bytes = wire.CatalogEvent{}, 0
	}
}
