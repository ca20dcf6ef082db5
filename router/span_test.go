package router_test

import (
	"context"
	"strings"
	"testing"

	"github.com/agent-reach/reach/internal/tracecontext"
	"github.com/agent-reach/reach/transport/wire"
)

const callersSpan = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"

func under(traceparent string) func(*wire.Call) {
	return func(c *wire.Call) { c.Traceparent, c.Tracestate = traceparent, "a=b" }
}

func sampleAll([16]byte) bool  { return true }
func sampleNone([16]byte) bool { return false }

// noting keeps each call that it is given, and fails the first few.
func noting(calls *[]wire.Call, failures int) wire.HandlerFunc {
	return func(ctx context.Context, call *wire.Call) (wire.Reply, error) {
		if *calls = append(*calls, *call); len(*calls) <= failures {
			return wire.Reply{}, wire.Refuse(wire.AllAgentsFailed, "not now")
		}
		return echo(ctx, call)
	}
}

func TestWithoutSpansTheCallersTraceIsPassedOn(t *testing.T) {
	var got []wire.Call
	r := newRegion(t, "us")
	r.define()
	r.provide("i", "1", noting(&got, 0))
	r.mustCall(under(callersSpan))
	r.mustCall(func(c *wire.Call) { c.Context = got[0].Context })
	r.mustCall(under("00-1"))
	for i, want := range []string{callersSpan + "a=b", callersSpan, ""} {
		if trace := got[i].Traceparent + got[i].Tracestate; trace != want {
			t.Errorf("call %d came with %q, want %q", i, trace, want)
		}
	}
}

func TestEachAttemptNamesItsOwnSpan(t *testing.T) {
	var got []wire.Call
	r := newRegion(t, "us")
	r.Sampler = sampleNone
	r.define()
	r.provide("i", "1", noting(&got, 1))
	r.mustCall(under(callersSpan))
	record := r.records[0]
	if record.Traceparent.String() != callersSpan || len(got) != 2 {
		t.Fatalf("%d attempts hang under %s", len(got), record.Traceparent)
	}
	for i, call := range got {
		want := record.Traceparent
		if want.Span = record.AttemptSpan(i); call.Traceparent != want.String() {
			t.Errorf("attempt %d names %s, want %s", i, call.Traceparent, want)
		}
	}
}

func TestTheFirstHubSamplesForAll(t *testing.T) {
	for _, sampled := range []bool{true, false} {
		var got []wire.Call
		us, eu, _ := threeRegions(t)
		if us.Sampler, eu.Sampler = sampleAll, sampleNone; !sampled {
			us.Sampler, eu.Sampler = sampleNone, sampleAll
		}
		eu.provide("i", "1", noting(&got, 0))
		us.mustCall(under("malformed"))
		eu.mustCall(func(c *wire.Call) { c.Context = got[0].Context })
		for _, record := range append(us.records, eu.records...) {
			if p := record.Traceparent; p.IsSampled() != sampled || p.Trace != tracecontext.TraceOf(record.TraceID) {
				t.Errorf("sampled is %v, but a call hangs under %s", sampled, p)
			}
		}
	}
}

func TestContextsOfOtherReleasesAreRead(t *testing.T) {
	var got []wire.Call
	r := newRegion(t, "us")
	r.Sampler = sampleAll
	r.define()
	r.provide("i", "1", noting(&got, 0))
	const released = "1:1:2b::us-2:t-1:r-1"
	for i, c := range []struct {
		context string
		parent  uint64
	}{{released, 0}, {released + ":" + callersSpan + ":later", 0x00f067aa0ba902b7}, {released + ":other", 0}} {
		r.mustCall(func(call *wire.Call) { call.Context = c.context })
		if record := r.records[i]; record.TraceID != "t-1" || record.Parent != 0x2b || record.Traceparent.Span != c.parent {
			t.Errorf("%s gave %+v", c.context, record)
		}
		if fields := strings.Split(got[i].Context, ":"); fields[0] != "1" || fields[5] != "t-1" || fields[6] != "r-1" {
			t.Errorf("the previous release cannot read %s", got[i].Context)
		}
	}
}
