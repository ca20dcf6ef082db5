package balance

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/agent-reach/reach/transport/wire"
)

// Directory lists the instances of every service. Reads take no lock. The zero Directory is empty.
type Directory struct {
	mu       sync.Mutex // orders writers
	services sync.Map   // service name to roster
	picks    atomic.Uint64
}

// roster holds a service's instances in one list for each version that has any. It is never changed in place.
type roster [][]*Instance

func (r roster) index(version string) int {
	return slices.IndexFunc(r, func(instances []*Instance) bool { return instances[0].Version == version })
}

func (r roster) without(instance *Instance) roster {
	v := r.index(instance.Version)
	if v < 0 {
		return r
	}
	i := slices.Index(r[v], instance)
	if i < 0 {
		return r
	}
	r = slices.Clone(r)
	if r[v] = slices.Concat(r[v][:i], r[v][i+1:]); len(r[v]) == 0 {
		return slices.Delete(r, v, v+1)
	}
	return r
}

func (r roster) with(instance *Instance) roster {
	v := r.index(instance.Version)
	if v < 0 {
		return append(slices.Clip(r), []*Instance{instance})
	}
	r = slices.Clone(r)
	// Readers of the old list never look past its length, so it may grow in place.
	r[v] = append(r[v], instance)
	return r
}

func (d *Directory) roster(service string) roster {
	value, _ := d.services.Load(service)
	r, _ := value.(roster)
	return r
}

// Of returns the instances of a service. The caller must not change the slice.
func (d *Directory) Of(service string) []*Instance {
	r := d.roster(service)
	if len(r) == 1 {
		return r[0]
	}
	return slices.Concat(r...)
}

// OfVersion is [Directory.Of] for one version, at a cost that does not grow with the instances.
func (d *Directory) OfVersion(service, version string) []*Instance {
	r := d.roster(service)
	if v := r.index(version); v >= 0 {
		return r[v]
	}
	return nil
}

// Count says how many of instances serve a version, and how many of those are online.
func Count(instances []*Instance, version string) (all, online int) {
	for _, instance := range instances {
		if instance.Version == version {
			all++
			if instance.State() == wire.Online {
				online++
			}
		}
	}
	return all, online
}

// Swap removes old and adds next in one step, so that no call finds neither. Either may be nil.
func (d *Directory) Swap(old, next *Instance) {
	either := cmp.Or(next, old)
	if either == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	r := d.roster(either.Service)
	if old != nil {
		r = r.without(old)
	}
	if next != nil {
		r = r.with(next)
	}
	if len(r) == 0 {
		d.services.Delete(either.Service)
	} else {
		d.services.Store(either.Service, r)
	}
}
