package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// A payload starts with an id that each call changes, so that a reply to another call is noticed.
	payloadStart    = `{"id":"`
	payloadHead     = payloadStart + `0000000000000000","text":"`
	payloadTail     = `"}`
	minPayloadBytes = len(payloadHead) + len(payloadTail)
)

// load is the shape of the traffic, the same for both sides.
type load struct {
	Connections, InFlight, Responders, PayloadBytes int
	Warmup, Duration                                time.Duration
}

// tally is what a caller measured.
type tally struct {
	Calls             int
	Elapsed, P50, P99 time.Duration
}

// requester makes one call on its connection.
type requester func(ctx context.Context, payload []byte) (reply []byte, err error)

// responding is the role that opens the responders' connections, which last as long as the process.
func responding(respond func(ctx context.Context, j job) error) role {
	return func(ctx context.Context, j job) error {
		for range j.Load.Responders {
			if err := respond(ctx, j); err != nil {
				return err
			}
		}
		return tell(struct{}{})
	}
}

// calling is the role that keeps calls in flight. It tells the parent when it
// starts to measure, when it stops, and then its tally. One failed call ends it.
func calling(dial func(ctx context.Context, j job) (requester, error)) role {
	return func(ctx context.Context, j job) error {
		var connections []requester
		for range j.Load.Connections {
			request, err := dial(ctx, j)
			if err != nil {
				return err
			}
			connections = append(connections, request)
		}
		g := &generator{load: j.Load}
		latencies := make([][]time.Duration, j.Load.Connections*j.Load.InFlight)
		workers, ctx := errgroup.WithContext(ctx)
		for i := range latencies {
			workers.Go(func() (err error) {
				latencies[i], err = g.work(ctx, uint32(i), connections[i%len(connections)])
				return err
			})
		}
		workers.Go(func() error { return g.keepTime(ctx) })
		if err := workers.Wait(); err != nil {
			return err
		}
		all := slices.Concat(latencies...)
		if len(all) == 0 {
			return fmt.Errorf("no call finished within %s", j.Load.Duration)
		}
		slices.Sort(all)
		return tell(tally{Calls: len(all), Elapsed: g.elapsed, P50: all[len(all)/2], P99: all[len(all)*99/100]})
	}
}

// generator is one caller's closed loop.
type generator struct {
	load               load
	measuring, stopped atomic.Bool
	elapsed            time.Duration
}

func (g *generator) keepTime(ctx context.Context) error {
	defer g.stopped.Store(true)
	pass := func(d time.Duration) error {
		select {
		case <-time.After(d):
			return tell(struct{}{})
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := pass(g.load.Warmup); err != nil {
		return err
	}
	began := time.Now()
	g.measuring.Store(true)
	err := pass(g.load.Duration)
	g.measuring.Store(false)
	g.elapsed = time.Since(began)
	return err
}

// work calls without pause, and returns the latencies of the calls that ended while measuring.
func (g *generator) work(ctx context.Context, worker uint32, request requester) (latencies []time.Duration, err error) {
	// With a context each, workers do not contend for one channel's lock.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	payload := []byte(payloadHead + strings.Repeat("x", g.load.PayloadBytes-minPayloadBytes) + payloadTail)
	var id [8]byte
	for n := uint64(worker) << 32; !g.stopped.Load(); n++ {
		binary.BigEndian.PutUint64(id[:], n)
		hex.Encode(payload[len(payloadStart):], id[:])
		began := time.Now()
		reply, err := request(ctx, payload)
		if err != nil {
			return nil, fmt.Errorf("a call failed: %w", err)
		}
		if g.measuring.Load() {
			latencies = append(latencies, time.Since(began))
		}
		if !bytes.Equal(reply, payload) {
			return nil, fmt.Errorf("sent %.80s, but got %.80s", payload, reply)
		}
	}
	return latencies, nil
}
