package quota

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
)

var alice = &wire.Caller{Name: "alice", Region: "us"}

func per(count int64, period time.Duration) []wire.Allowance {
	a := wire.Allowance{Rule: "r", Key: "r/quota", Count: count, Per: period, Exceeded: wire.QuotaExceeded}
	if period == time.Second {
		a.Key, a.Exceeded = "r/rate", wire.RateLimited
	}
	return []wire.Allowance{a}
}

type failer interface{ Fatalf(string, ...any) }

// rig is a region of ledgers, joined by a network that can be slow, cut or lossy.
type rig struct {
	t       failer
	nodes   []string
	hubs    []*testHub
	latency time.Duration
	asks    atomic.Int64
	duties  sync.WaitGroup
}

type testHub struct {
	rig    *rig
	ledger atomic.Pointer[Ledger]
	// side is the hub's side of a cut, and deaf loses the answers to its requests.
	side atomic.Int64
	deaf atomic.Bool

	disk    sync.Map
	crashed atomic.Bool
}

func newRig(t failer, hubs int, latency time.Duration) *rig {
	r := &rig{t: t, latency: latency}
	for i := range hubs {
		r.nodes, r.hubs = append(r.nodes, strconv.Itoa(i)), append(r.hubs, &testHub{rig: r})
	}
	for i := range hubs {
		r.start(i)
	}
	return r
}

func (r *rig) start(i int) {
	h := r.hubs[i]
	h.crashed.Store(false)
	l, err := Open(Config{Node: r.nodes[i], Siblings: h, Store: h.file("own"), Estate: h.file, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		r.t.Fatalf("Open: %v", err)
	}
	l.SetHubs(r.nodes)
	h.ledger.Store(l)
	r.duties.Go(func() { l.Reclaim(context.Background()) })
}

func (r *rig) stop(i int, crash bool) {
	r.hubs[i].crashed.Store(crash)
	if err := r.hubs[i].ledger.Load().Close(); err != nil {
		r.t.Fatalf("Close: %v", err)
	}
}

func (r *rig) close() {
	for i := range r.hubs {
		r.stop(i, false)
	}
	r.duties.Wait()
}

func (r *rig) on(i int) *Ledger { return r.hubs[i%len(r.hubs)].ledger.Load() }

func (r *rig) take(i int, a []wire.Allowance) *wire.Error {
	return r.on(i).Take(context.Background(), alice, a)
}

// inTurn makes calls one after another, going round the given hubs, and counts those that pass.
func (r *rig) inTurn(calls int, a []wire.Allowance, hubs ...int) (passed int64) {
	for i := range calls {
		if r.take(hubs[i%len(hubs)], a) == nil {
			passed++
		}
	}
	return passed
}

// atOnce is inTurn with all calls at the same time.
func (r *rig) atOnce(calls int, a []wire.Allowance, hubs ...int) int64 {
	var passed atomic.Int64
	var calling sync.WaitGroup
	for i := range calls {
		calling.Go(func() { passed.Add(r.inTurn(1, a, hubs[i%len(hubs)])) })
	}
	calling.Wait()
	return passed.Load()
}

func (r *rig) want(what string, got, want int64) {
	if got != want {
		r.t.Fatalf("%s: got %d, want %d", what, got, want)
	}
}

func (h *testHub) Ask(_ context.Context, node string, ask Ask) (Answer, error) {
	return exchange(h, node, func(other *Ledger) (Answer, error) { return other.Answer(overTheWire(ask)) })
}

func (h *testHub) AskHeir(_ context.Context, node string, errand Errand) (Report, error) {
	from := h.rig.nodes[slices.Index(h.rig.hubs, h)]
	return exchange(h, node, func(other *Ledger) (Report, error) { return other.Serve(from, overTheWire(errand)) })
}

func exchange[T any](h *testHub, node string, serve func(*Ledger) (T, error)) (none T, _ error) {
	other := h.rig.hubs[slices.Index(h.rig.nodes, node)]
	if other.side.Load() != h.side.Load() || h.crashed.Load() {
		return none, wire.Unreachable("cut off")
	}
	h.rig.asks.Add(1)
	time.Sleep(h.rig.latency)
	answer, err := serve(other.ledger.Load())
	time.Sleep(h.rig.latency)
	if h.deaf.Load() {
		return none, errors.New("the answer was lost")
	}
	return overTheWire(answer), err
}

func overTheWire[T any](sent T) (received T) {
	data, err := json.Marshal(sent)
	if err := errors.Join(err, json.Unmarshal(data, &received)); err != nil {
		panic(err)
	}
	return received
}

// testFile is one file on a hub's disk.
type testFile struct {
	hub  *testHub
	name string
}

func (h *testHub) file(name string) Store { return testFile{h, name} }

func (f testFile) Load() ([]byte, error) {
	stored, _ := f.hub.disk.Load(f.name)
	data, _ := stored.([]byte)
	return data, nil
}

func (f testFile) Save(data []byte) error {
	if !f.hub.crashed.Load() {
		f.hub.disk.Store(f.name, data)
	}
	return nil
}
