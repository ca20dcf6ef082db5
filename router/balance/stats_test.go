package balance_test

import (
	"testing"
	"time"

	"github.com/agent-reach/reach/router/balance"
)

func TestP95IsRoundedUpByAtMostAQuarter(t *testing.T) {
	for p95 := 70 * time.Microsecond; p95 < time.Hour; p95 = p95 * 11 / 7 {
		var instance balance.Instance
		for i := range 100 {
			if i < 95 {
				instance.Observe(p95, false)
			} else {
				instance.Observe(2*p95, true)
			}
		}
		if f := instance.Figures(); f.P95() < p95 || f.P95() > p95*5/4 || f.Errors != 5 {
			t.Errorf("%s came out as %s, with %d errors", p95, f.P95(), f.Errors)
		}
	}
}

func TestOldCallsAreForgotten(t *testing.T) {
	var instance balance.Instance
	for i := range 5000 {
		instance.Observe(time.Millisecond, i < 2000)
	}
	if f := instance.Figures(); f.Errors != 0 || f.Calls < 1000 {
		t.Fatalf("%d errors in %d calls", f.Errors, f.Calls)
	}
}
