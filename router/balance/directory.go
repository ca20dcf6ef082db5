package balance

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/agent-reach/reach/transport/wire"
)

// Directory lists the instances of every service. Reads take no lock. The zero Directory is empty.
type Directory struct {
	mu       sync.Mutex // orders writers
	services sync.Map   // service name to []*Instance, never changed in place
	picks    atomic.Uint64
}

// Of returns the instances of a service. The caller must not change the slice.
func (d *Directory) Of(service string) []*Instance {
	value, _ := d.services.Load(service)
	instances, _ := value.([]*Instance)
	return instances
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
	either := next
	if either == nil {
		either = old
	}
	if either == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	instances := d.Of(either.Service)
	if i := slices.Index(instances, old); i >= 0 {
		instances = slices.Concat(instances[:i], instances[i+1:])
	}
	if next != nil {
		// Readers of the old slice never look past its length, so it may grow in place.
		instances = append(instances, next)
	}
	if len(instances) == 0 {
		d.services.Delete(either.Service)
	} else {
		d.services.Store(either.Service, instances)
	}
}
