package main

import (
	"context"
	"time"

	"github.com/agent-reach/reach/internal/load"
)

const (
	defaultRuns     = 5
	defaultDuration = 2 * time.Second
)

// scenario is one shape of traffic, served in turn by each side.
type scenario struct {
	name  string
	shape shape
	// share, if set, fixes the rate of all sides at that part of the first side's capacity.
	share    float64
	runs     int
	duration time.Duration
	sides    []side
	targets  []target
}

// shape is the traffic that every side of a scenario gets.
type shape struct {
	Connections, InFlight, Providers, PayloadBytes int
	// Prose makes the payload one long text instead of records.
	Prose bool
}

func (s shape) document() []byte {
	if s.Prose {
		return load.Prose(s.PayloadBytes)
	}
	return load.Document(s.PayloadBytes)
}

// side is one contestant.
type side struct {
	name, title string
	peer        bool
	// needs names the programs that it runs.
	needs  []string
	deploy func(ctx context.Context, s *stage) (deployment, error)
}

// target compares a scenario's first side with another. Floor and goal say
// how many times better it must be and should be; without them it is only reported.
type target struct {
	title, beside string
	measure       measure
	floor, goal   float64
}

func scenarios() []scenario {
	var (
		busy       = shape{Connections: 8, InFlight: 32, Providers: 8, PayloadBytes: 200}
		large      = shape{Connections: 8, InFlight: 4, Providers: 8, PayloadBytes: 64 << 10}
		sdk, nats  = reachSide(oneHub), natsSide("nats", "NATS", oneServer)
		throughput = func(title, beside string, floor, goal float64) []target {
			return []target{{title, beside, callRate, floor, goal}}
		}
	)
	return []scenario{{
		name: "sdk", shape: busy,
		sides:   []side{sdk, nats, natsSide("nats-tcp", "NATS over TCP", oneServerOverTCP)},
		targets: []target{{"SDK to SDK", "nats", callRate, 1.3, 2}, {"SDK to SDK", "nats-tcp", callRate, 0, 0}},
	}, {
		name: "connections", shape: shape{Connections: 256, InFlight: 1, Providers: 8, PayloadBytes: 200},
		sides: []side{sdk, nats}, targets: throughput("256 connections", "nats", 1, 2),
	}, {
		name: "large", shape: large,
		sides: []side{sdk, nats}, targets: throughput("64 KiB of records", "nats", 1, 2),
	}, {
		name: "prose", shape: shape{Connections: 8, InFlight: 4, Providers: 8, PayloadBytes: 64 << 10, Prose: true},
		sides: []side{sdk, nats}, targets: throughput("64 KiB of prose", "nats", 1, 2),
	}, {
		name: "sibling", shape: busy,
		sides: []side{reachSide(twoHubs), natsSide("nats", "NATS cluster", oneCluster)}, targets: throughput("Through a sibling hub", "nats", 1, 2),
	}, {
		name: "single", shape: shape{Connections: 1, InFlight: 1, Providers: 1, PayloadBytes: 200},
		sides:   []side{sdk, nats},
		targets: []target{{"One call at a time, p50", "nats", p50, 1, 2}, {"One call at a time, p99", "nats", p99, 1, 2}},
	}, {
		name: "regions", shape: busy,
		sides: []side{reachSide(twoRegions), natsSide("nats", "NATS gateways", twoClusters)}, targets: throughput("Across regions", "nats", 1, 2),
	}, {
		name: "tool", shape: busy,
		sides: []side{toolSide("sdk-caller"), nginxSide()}, targets: throughput("SDK to HTTP tool", "nginx", 1, 2),
	}, {
		name: "rpc", shape: busy,
		sides: []side{toolSide("rpc-caller"), nginxSide()}, targets: throughput("POST /rpc to HTTP tool", "nginx", 0.5, 1.2),
	}, {
		name: "route", shape: busy,
		sides: []side{toolSide("route-caller"), nginxSide()}, targets: throughput("POST /route to HTTP tool", "nginx", 0.5, 1.2),
	}, {
		name: "register", shape: shape{Connections: 64, InFlight: 1, PayloadBytes: 200},
		sides: []side{registrySide(), etcdSide()}, targets: throughput("Durable registrations", "etcd", 1, 2),
	}, {
		name: "open-loop", shape: busy, share: 0.5,
		sides: []side{sdk, nats}, targets: []target{{"At half of capacity, p99", "nats", p99, 0, 0}},
	}, ways("ways", busy), ways("ways-large", large)}
}
