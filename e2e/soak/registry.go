//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/e2e/soak/history"
	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	// keyLife is how long a region's workers fight over one service before they take the next.
	keyLife = 4 * time.Second
	// valueVersion is the version whose description is overwritten and deleted.
	valueVersion = "1.0.0"
)

// registry is the workload of writes and reads. Each key is a service. Beside its value it
// has marks: versions that are written once, so that no later write can hide the loss of one.
type registry struct {
	*run
	created time.Time
	serial  atomic.Int64
	values  history.Registers

	mu sync.Mutex
	// marks says how the write of each ended, by region, key and version.
	marks  map[string]map[string]map[string]error
	hashes map[position]wire.HubStatus
}

type position struct {
	region string
	index  uint64
}

func newRegistry(r *run) *registry {
	g := &registry{run: r, created: time.Now(), marks: map[string]map[string]map[string]error{}, hashes: map[position]wire.HubStatus{}}
	for _, region := range r.regions {
		g.marks[region] = map[string]map[string]error{}
	}
	return g
}

func (g *registry) work(ctx context.Context, h *testbed.Hub, dice *rand.Rand) {
	for ctx.Err() == nil {
		visit(ctx, g.lab.AdminDir(h.Region), h, dice, func(ctx context.Context, admin *reach.Client) {
			key, start := g.currentKey(h.Region), time.Now()
			switch roll := dice.IntN(10); {
			case roll < 4:
				value := fmt.Sprint("value ", g.serial.Add(1))
				err := g.define(ctx, admin, key, valueVersion, value)
				g.values.Write(key, value, start, time.Now(), err)
			case roll < 5:
				err := g.counted(admin.Request(ctx, wire.MethodDeregister, wire.Deregistration{Service: key, Version: valueVersion}, nil))
				g.values.Delete(key, start, time.Now(), err)
			case roll < 9:
				g.markAndRead(ctx, admin, h.Region, key)
			default:
				_, _ = g.compareHashes(ctx, admin) // Under faults, a hub need not answer.
			}
		})
	}
}

func (g *registry) currentKey(region string) string {
	key := fmt.Sprintf("key-%s-%d", region, time.Since(g.created)/keyLife)
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.marks[region][key] == nil {
		g.marks[region][key] = map[string]error{}
	}
	return key
}

func (g *registry) define(ctx context.Context, admin *reach.Client, key, version, value string) error {
	definition := wire.Definition{Service: key, Version: version, Description: value, Capabilities: []wire.Capability{{Name: "hold"}}}
	return g.counted(admin.Request(ctx, wire.MethodDefine, definition, nil))
}

func (g *registry) counted(err error) error {
	if err == nil {
		g.count(acknowledged)
	} else if !history.Refused(err) {
		g.count(uncertain)
	}
	return err
}

// markAndRead reads a value. A hub answers from its memory, which may lag; but
// an answer that shows a mark written just before is at least as new as that.
func (g *registry) markAndRead(ctx context.Context, admin *reach.Client, region, key string) {
	start, mark := time.Now(), fmt.Sprintf("0.%d.0", g.serial.Add(1))
	err := g.define(ctx, admin, key, mark, "")
	g.mu.Lock()
	g.marks[region][key][mark] = err
	g.mu.Unlock()
	if value, versions, err := get(ctx, admin, region, key); err == nil && slices.Contains(versions, mark) {
		g.values.Read(key, value, start, time.Now())
		g.count(freshReads)
	}
}

// get returns a key's value and versions as they were at one moment.
func get(ctx context.Context, admin *reach.Client, region, key string) (value string, versions []string, err error) {
	for {
		detail, err := admin.Get(ctx, wire.ServiceQuery{Service: key, Version: valueVersion, Region: region})
		if !errors.Is(err, wire.ServiceNotFound) {
			return detail.Description, detail.Versions, err
		}
		detail, err = admin.Get(ctx, wire.ServiceQuery{Service: key, Region: region})
		if errors.Is(err, wire.ServiceNotFound) {
			return "", nil, nil
		}
		if !slices.Contains(detail.Versions, valueVersion) { // Otherwise a value has come meanwhile.
			return "", detail.Versions, err
		}
	}
}

// compareHashes holds each hub's state against the first that was seen at its index.
func (g *registry) compareHashes(ctx context.Context, admin *reach.Client) (status wire.ClusterStatus, err error) {
	if err := admin.Request(ctx, wire.MethodClusterStatus, nil, &status); err != nil {
		return status, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, hub := range status.Hubs {
		at := position{status.Region, hub.Index}
		switch first, seen := g.hashes[at]; {
		case hub.StateHash == "":
		case !seen:
			g.hashes[at] = hub
		case first.StateHash != hub.StateHash:
			g.fail(stateHashes, fmt.Errorf("at index %d, %s has %s and %s has %s", hub.Index, first.Node, first.StateHash, hub.Node, hub.StateHash))
		case first.Node != hub.Node:
			g.count(hashesMatched)
		}
	}
	return status, nil
}

// readBack checks every key on every hub of a healed region, and then removes the keys, so that memory can return to its baseline.
func (g *registry) readBack(ctx context.Context, region string) error {
	admin, err := g.lab.Connect(ctx, g.lab.AdminDir(region))
	if err != nil {
		return err
	}
	defer admin.Close()
	if err := testbed.Until(ctx, func(ctx context.Context) error { return g.converged(ctx, admin) }); err != nil {
		return err
	}
	for _, h := range g.lab.Hubs(region) {
		if err := g.readHub(ctx, h); err != nil {
			return err
		}
	}
	for key := range g.marks[region] {
		err := testbed.Until(ctx, func(ctx context.Context) error {
			if err := admin.Request(ctx, wire.MethodDeregister, wire.Deregistration{Service: key}, nil); !errors.Is(err, wire.ServiceNotFound) {
				return err
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// converged makes a write, which orders all before it, and checks that every hub has got that far.
func (g *registry) converged(ctx context.Context, admin *reach.Client) error {
	if err := g.define(ctx, admin, "last-write", valueVersion, fmt.Sprint(g.serial.Add(1))); err != nil {
		return err
	}
	status, err := g.compareHashes(ctx, admin)
	if err == nil && slices.ContainsFunc(status.Hubs, func(h wire.HubStatus) bool { return h.Index != status.Hubs[0].Index }) {
		err = fmt.Errorf("the hubs have not converged: %+v", status.Hubs)
	}
	return err
}

func (g *registry) readHub(ctx context.Context, h *testbed.Hub) error {
	admin, err := g.lab.Connect(ctx, g.lab.AdminDir(h.Region), h)
	if err != nil {
		return err
	}
	defer admin.Close()
	for _, key := range slices.Sorted(maps.Keys(g.marks[h.Region])) {
		start := time.Now()
		value, versions, err := get(ctx, admin, h.Region, key)
		if err != nil {
			return err
		}
		g.values.Read(key, value, start, time.Now())
		for mark, outcome := range g.marks[h.Region][key] {
			if present := slices.Contains(versions, mark); outcome == nil && !present {
				g.fail(lostWrite, fmt.Errorf("%s lacks version %s of %s, which was acknowledged", h.Node, mark, key))
			} else if present && history.Refused(outcome) {
				g.fail(lostWrite, fmt.Errorf("%s has version %s of %s, which was refused: %w", h.Node, mark, key, outcome))
			}
		}
	}
	return nil
}
