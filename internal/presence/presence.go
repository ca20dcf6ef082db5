// Package presence knows which agents are connected to which hub of a region.
//
// It is soft state, kept out of Raft so that agents can come and go without
// quorum. The hub that holds a connection tells its siblings, and tells them
// everything again whenever they may have missed something.
package presence

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

// Entry is one agent serving one version of a service over its connection.
type Entry struct {
	ID      string `json:"id"`
	Service string `json:"service"`
	Version string `json:"version"`
	// Fence rises with each connection of the same agent. The highest wins the ID.
	Fence uint64 `json:"fence,omitzero"`
}

// Link is the way to a sibling hub.
type Link interface {
	Connected() bool
	Healthy() bool
	Call(ctx context.Context, method string, call *wire.Call) (wire.Reply, error)
	Request(ctx context.Context, method string, params, result any) error
}

// Presence is one hub's knowledge of its region's connected agents.
type Presence struct {
	node      string
	directory *balance.Directory
	logger    *slog.Logger

	mu       sync.RWMutex
	local    map[string]*record
	siblings map[string]*sibling
	// listed holds the record that the directory has for each ID.
	listed  map[string]*record
	senders sync.WaitGroup
}

type record struct {
	Entry
	instance *balance.Instance
	// told is set on a local record once the siblings have had it.
	told atomic.Bool
}

// New returns the presence of the hub named node, which keeps directory up to date.
func New(node string, directory *balance.Directory, logger *slog.Logger) *Presence {
	return &Presence{
		node: node, directory: directory, logger: logger,
		local: map[string]*record{}, siblings: map[string]*sibling{}, listed: map[string]*record{},
	}
}

// Attach makes conn an instance, and returns once every healthy sibling knows.
func (p *Presence) Attach(ctx context.Context, entry Entry, conn *rpc.Conn) {
	p.mu.Lock()
	r := p.local[entry.ID]
	if r == nil || r.Fence < entry.Fence || r.Fence == entry.Fence && r.instance.Provider != (agent{conn}) {
		r = p.list(entry, p.node, agent{conn})
		p.local[entry.ID] = r
	}
	if r.told.Load() {
		p.mu.Unlock()
		return
	}
	told := p.tell(entry.ID)
	p.mu.Unlock()
	told.wait(ctx)
	r.told.Store(ctx.Err() == nil)
}

// Detach removes an instance unless another connection has taken it over. It
// returns once every healthy sibling knows, or ctx has ended.
func (p *Presence) Detach(ctx context.Context, id string, conn *rpc.Conn) {
	p.mu.Lock()
	r := p.local[id]
	if r == nil || r.instance.Provider != (agent{conn}) {
		p.mu.Unlock()
		return
	}
	delete(p.local, id)
	p.unlist(r)
	told := p.tell(id)
	p.mu.Unlock()
	told.wait(ctx)
}

// Provider returns the connection of an instance that this hub holds, or nil.
func (p *Presence) Provider(id string) wire.Handler {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if r := p.local[id]; r != nil {
		return r.instance.Provider
	}
	return nil
}

// list makes a record, which displaces an older one of its ID in the directory.
// A displaced record is never listed again: its connection is likely half open.
func (p *Presence) list(entry Entry, hub string, provider balance.Provider) *record {
	r := &record{Entry: entry, instance: &balance.Instance{ID: entry.ID, Service: entry.Service, Version: entry.Version, Hub: hub, Provider: provider}}
	switch old := p.listed[entry.ID]; {
	case old == nil:
		p.directory.Swap(nil, r.instance)
	case old.Fence <= entry.Fence:
		p.directory.Swap(old.instance, r.instance)
	default:
		return r
	}
	p.listed[entry.ID] = r
	return r
}

func (p *Presence) unlist(r *record) {
	if p.listed[r.ID] == r {
		delete(p.listed, r.ID)
		p.directory.Swap(r.instance, nil)
	}
}

// Close stops telling the siblings.
func (p *Presence) Close() {
	p.SetSiblings(nil)
	p.senders.Wait()
}
