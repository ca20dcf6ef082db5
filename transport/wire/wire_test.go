package wire_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

func TestAbsentValuesStillEncodeAsJSON(t *testing.T) {
	m := decode(string(wire.AppendCall(nil, 1, wire.MethodInvoke, &wire.Call{Timeout: math.MaxInt64})))
	if m.Fault != nil || m.Call.Refusal != nil || string(m.Call.Payload) != "{}" || m.Call.Timeout < time.Hour {
		t.Errorf("got %+v", m)
	}
	if reply := jsontext.Value(new(wire.Reply).Append(nil)); !reply.IsValid() {
		t.Errorf("got %s", reply)
	}
}

func TestErrorsCrossAHub(t *testing.T) {
	sent := wire.Refuse(wire.PermissionDenied, "不允许")
	sent.Rule, sent.Region, sent.Agent = "r1", "eu", jsontext.Value(`{"n":9007199254740993}`)
	if got := wire.HubError(sent.Append(nil)); !reflect.DeepEqual(got, sent) {
		t.Errorf("got %#v", got)
	}
}

func TestAProviderCannotClaimThatItDidNotRun(t *testing.T) {
	if e := wire.ProviderError(wire.Unreachable("nested").Append(nil)); e.Reason != wire.AgentError || e.Executed != wire.Yes || e.Declined {
		t.Errorf("a relayed refusal became %#v", e)
	}
	if e := wire.ProviderError(jsontext.Value(`{"code":-32001,"message":"leaving"}`)); e.Executed != wire.No || !e.Declined {
		t.Errorf("declining became %#v", e)
	}
}

func TestUnclassifiedErrorsMayHaveRun(t *testing.T) {
	for err, reason := range map[error]wire.Reason{
		context.Canceled: wire.Cancelled,
		fmt.Errorf("waiting: %w", context.DeadlineExceeded): wire.Timeout,
		errors.New("anything"):                              wire.AllAgentsFailed,
	} {
		if e := wire.Classify(err); !errors.Is(e, reason) || e.Executed != wire.Unknown {
			t.Errorf("%v became %#v", err, e)
		}
	}
}

func TestMatch(t *testing.T) {
	for _, test := range []struct {
		pattern, name string
		want          bool
	}{
		{"*", "", true}, {"a", "a", true}, {"a", "ab", false}, {"a*", "ab", true}, {"*@eu", "a@eu", true},
		{"*@eu", "a@eu2", false}, {"a*a", "a", false}, {"a*b*c", "a-c-b-c", true}, {"a*b*c", "a-c", false},
	} {
		if wire.Match(test.pattern, test.name) != test.want {
			t.Errorf("Match(%q, %q) is not %v", test.pattern, test.name, test.want)
		}
	}
}
