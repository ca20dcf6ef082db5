// Package endpoints keeps an instance in the directory for each endpoint in
// the registry, with the connections that reach it and the watch on its health.
package endpoints

import (
	"log/slog"
	"reflect"
	"sync"

	"github.com/agent-reach/reach/internal/endpoints/beats"
	"github.com/agent-reach/reach/internal/endpoints/upstream"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

// Config is what endpoints are opened with.
type Config struct {
	View      func() *registry.View
	Directory *balance.Directory
	Beats     *beats.Table
	Guard     egress.Guard
	// Secrets returns the secrets that one service may use.
	Secrets func(service string) egress.Secrets
	Limits  wire.Limits
	Logger  *slog.Logger
}

// Endpoints are the open endpoints of one hub.
type Endpoints struct {
	Config
	opener upstream.Opener
	mu     sync.Mutex
	// open maps a service, then an instance id, to its endpoint.
	open map[string]map[string]*endpoint
	// reign is nil while another hub keeps definitions current.
	reign *reign
	// announced holds the endpoints that have told this hub of a change.
	announced chan *endpoint
}

// New returns an empty set of endpoints.
func New(config Config) *Endpoints {
	return &Endpoints{Config: config, open: map[string]map[string]*endpoint{}, announced: make(chan *endpoint, maxAnnounced)}
}

// Follow opens and closes endpoints as the registry has changed. It dials nothing itself.
func (es *Endpoints) Follow(change registry.Change) {
	es.mu.Lock()
	defer es.mu.Unlock()
	for _, name := range change.Services {
		es.follow(name, change.After.Service(name))
	}
}

// follow keeps the endpoints that have not changed, with their connections and health.
func (es *Endpoints) follow(name string, service *registry.Service) {
	before, after := es.open[name], map[string]*endpoint{}
	for i := 0; service != nil && i < len(service.Versions); i++ {
		version := service.Versions[i]
		index := sync.OnceValue(func() *operations { return indexOperations(version.Definition) })
		for _, stored := range version.Endpoints {
			e := before[stored.ID]
			if e != nil && (e.stored == stored || reflect.DeepEqual(e.stored, stored)) {
				e.operations.Store(index())
			} else if e = es.openEndpoint(version.Definition, stored, index()); e != nil {
				es.Directory.Swap(before[stored.ID].listing(), e.instance)
			} else {
				continue
			}
			after[stored.ID] = e
		}
	}
	for id, e := range before {
		if after[id] != e {
			es.Directory.Swap(e.instance, nil)
			es.close(e)
		}
	}
	if es.open[name] = after; len(after) == 0 {
		delete(es.open, name)
	}
}

// Close closes every endpoint. No change may follow.
func (es *Endpoints) Close() {
	es.mu.Lock()
	defer es.mu.Unlock()
	for name := range es.open {
		es.follow(name, nil)
	}
}
