//go:build linux

package main

import (
	"context"
	"errors"
	"time"

	"github.com/agent-reach/reach/e2e/lab"
	"github.com/agent-reach/reach/e2e/testbed"
)

// fault is one kind of harm.
type fault struct {
	name   string
	effect effect
	// atLeast is how long it must be held to be noticed.
	atLeast time.Duration
	make    func(ctx context.Context, l *lab.Lab, s strike) (lab.Undo, error)
}

// effect is what a fault does to its hub's process.
type effect int

const (
	survives effect = iota
	ends
	mayExit
)

// strike is the seeded part of one fault.
type strike struct {
	hub *testbed.Hub
	// inward and share, from -1 to 1, give a direction and a size to faults that have one.
	inward bool
	share  float64
}

// maxSkew keeps any two clocks within the five minutes that credentials allow for.
const maxSkew = 140 * time.Second

func allFaults() []fault {
	return []fault{
		{name: "kill", effect: ends, make: func(_ context.Context, _ *lab.Lab, s strike) (lab.Undo, error) {
			return kill(s.hub)
		}},
		{name: "kill-majority", effect: ends, make: func(_ context.Context, l *lab.Lab, s strike) (lab.Undo, error) {
			return kill(mortals(l, s.hub.Region)...)
		}},
		{name: "sigterm", effect: ends, make: func(ctx context.Context, _ *lab.Lab, s strike) (lab.Undo, error) {
			return s.hub.Start, s.hub.Stop(ctx)
		}},
		{name: "move", effect: ends, make: func(_ context.Context, l *lab.Lab, s strike) (lab.Undo, error) {
			return s.hub.Start, errors.Join(s.hub.Kill(), l.Move(s.hub))
		}},
		{name: "freeze", make: onHub((*lab.Lab).Freeze)},
		cutHub(),
		{name: "silence-hub", make: func(_ context.Context, l *lab.Lab, s strike) (lab.Undo, error) {
			return l.Silence(s.hub)
		}},
		{name: "one-way-hub", make: func(_ context.Context, l *lab.Lab, s strike) (lab.Undo, error) {
			return oneWay(l, s.inward, s.hub)
		}},
		{name: "cut-region", make: func(_ context.Context, l *lab.Lab, s strike) (lab.Undo, error) {
			return l.CutOff(l.Hubs(s.hub.Region)...)
		}},
		{name: "one-way-region", make: func(_ context.Context, l *lab.Lab, s strike) (lab.Undo, error) {
			return oneWay(l, s.inward, l.Hubs(s.hub.Region)...)
		}},
		{name: "loss", make: func(_ context.Context, l *lab.Lab, s strike) (lab.Undo, error) {
			return l.Lose(int(15+10*s.share), l.Hubs(s.hub.Region), l.Hubs())
		}},
		{name: "hung-disk", effect: mayExit, atLeast: 6 * time.Second, make: onHub((*lab.Lab).HangDisk)},
		{name: "full-disk", effect: mayExit, make: onHub((*lab.Lab).FillDisk)},
		{name: "skew", make: func(_ context.Context, l *lab.Lab, s strike) (lab.Undo, error) {
			return l.Skew(s.hub, time.Duration(s.share*float64(maxSkew)))
		}},
	}
}

func cutHub() fault {
	return fault{name: "cut-hub", make: func(_ context.Context, l *lab.Lab, s strike) (lab.Undo, error) { return l.CutOff(s.hub) }}
}

func onHub(harm func(*lab.Lab, *testbed.Hub) (lab.Undo, error)) func(context.Context, *lab.Lab, strike) (lab.Undo, error) {
	return func(_ context.Context, l *lab.Lab, s strike) (lab.Undo, error) { return harm(l, s.hub) }
}

func kill(hubs ...*testbed.Hub) (lab.Undo, error) {
	each := func(do func(*testbed.Hub) error) (err error) {
		for _, h := range hubs {
			err = errors.Join(err, do(h))
		}
		return err
	}
	return func() error { return each((*testbed.Hub).Start) }, each((*testbed.Hub).Kill)
}

func oneWay(l *lab.Lab, inward bool, hubs ...*testbed.Hub) (lab.Undo, error) {
	if inward {
		return l.OneWay(l.Others(hubs...), hubs)
	}
	return l.OneWay(hubs, l.Others(hubs...))
}

// survivor is the hub of a region that is never ended, so that whatever it leaks adds up.
func survivor(l *lab.Lab, region string) *testbed.Hub { return l.Hubs(region)[0] }

func mortals(l *lab.Lab, region string) []*testbed.Hub { return l.Hubs(region)[1:] }
