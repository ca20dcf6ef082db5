//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/sleep"
)

// What a hub may have above its baseline. A leader has some goroutines and sockets that a
// follower lacks, and Raft caches its last entries. Two ledgers fill by design: once keys
// are kept for an hour, and the receipts of the latest writes answer resends.
const (
	spareGoroutines = 25
	spareFiles      = 12
	spareHeap       = 4 << 20
	heapPerOnceKey  = 400
	heapPerReceipt  = 300
	maxReceipts     = 16384
)

const probeTimeout = 3 * time.Second

// usage is what an idle hub holds.
type usage struct {
	goroutines, files float64
	// heap is live memory, and ledger the part of it that once keys and receipts explain.
	heap, ledger float64
}

func (u usage) within(baseline usage) bool {
	return u.goroutines <= baseline.goroutines+spareGoroutines && u.files <= baseline.files+spareFiles &&
		u.heap-u.ledger <= baseline.heap-baseline.ledger+spareHeap
}

func (u usage) since(baseline usage) string {
	const mib = 1 << 20
	return fmt.Sprintf("goroutines %.0f to %.0f, files %.0f to %.0f, heap %.1f to %.1f MiB (%.1f for once keys and receipts)",
		baseline.goroutines, u.goroutines, baseline.files, u.files, baseline.heap/mib, u.heap/mib, u.ledger/mib)
}

func measure(ctx context.Context, h *testbed.Hub) (usage, error) {
	for range 2 { // A pool is emptied by the second collection.
		if _, err := probe(ctx, h, "/debug/pprof/heap?gc=1"); err != nil {
			return usage{}, err
		}
	}
	gauges, err := scrape(ctx, h)
	u := usage{
		goroutines: gauges["go_goroutines"], files: gauges["process_open_fds"], heap: gauges["go_memstats_heap_alloc_bytes"],
		ledger: gauges["reach_once_bytes"] + heapPerOnceKey*gauges["reach_once_keys"] +
			heapPerReceipt*min(gauges["reach_raft_applied_index"], maxReceipts),
	}
	if err == nil && min(u.goroutines, u.files, u.heap) == 0 {
		err = fmt.Errorf("%s lacks a metric: %+v", h.Node, u)
	}
	return u, err
}

// measureSurvivors returns each region's baseline.
func (r *run) measureSurvivors(ctx context.Context) (baselines map[string]usage, err error) {
	baselines = map[string]usage{}
	for _, region := range r.regions {
		if baselines[region], err = measure(ctx, survivor(r.lab, region)); err != nil {
			return nil, err
		}
	}
	return baselines, nil
}

// checkBaseline waits for each survivor to come back to its baseline, and keeps the profiles of one that does not.
func (r *run) checkBaseline(ctx context.Context, baselines map[string]usage) {
	for _, region := range r.regions {
		h, baseline := survivor(r.lab, region), baselines[region]
		var last usage
		err := testbed.Until(ctx, func(ctx context.Context) error {
			now, err := measure(ctx, h)
			if err != nil {
				return err
			}
			if last = now; !now.within(baseline) {
				sleep.For(ctx, time.Second)
				return fmt.Errorf("%s is not back at its baseline", h.Node)
			}
			return nil
		})
		r.notes = append(r.notes, h.Node+", never restarted: "+last.since(baseline))
		if err != nil {
			r.fail(leaks, errors.Join(err, r.keepProfile(ctx, h, "goroutine"), r.keepProfile(ctx, h, "heap")))
		}
	}
}

func (r *run) keepProfile(ctx context.Context, h *testbed.Hub, kind string) error {
	profile, err := probe(ctx, h, "/debug/pprof/"+kind)
	return errors.Join(err, os.WriteFile(filepath.Join(r.dir, h.Node+"."+kind+".pprof"), []byte(profile), 0o600))
}

func probe(ctx context.Context, h *testbed.Hub, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return h.Get(ctx, path)
}

// scrape returns a hub's metrics that have no labels.
func scrape(ctx context.Context, h *testbed.Hub) (map[string]float64, error) {
	text, err := probe(ctx, h, "/metrics")
	gauges := map[string]float64{}
	for line := range strings.Lines(text) {
		name, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		if value, err := strconv.ParseFloat(number, 64); err == nil {
			gauges[name] = value
		}
	}
	return gauges, err
}
