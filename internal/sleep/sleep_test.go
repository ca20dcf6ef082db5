package sleep_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
)

func TestSleepEndsWithWhateverComesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, wake := time.Now(), make(chan struct{})
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		time.AfterFunc(5*time.Second, func() { close(wake) })
		want := func(what string, holds bool, at time.Duration) {
			t.Helper()
			if !holds || time.Since(began) != at {
				t.Fatalf("%s: %t after %s, want true after %s", what, holds, time.Since(began), at)
			}
		}
		want("For runs out", sleep.For(ctx, time.Second), time.Second)
		want("Unless runs out", sleep.Unless(ctx, time.Second, wake), 2*time.Second)
		want("Unless is woken", !sleep.Unless(ctx, time.Hour, wake), 5*time.Second)
		want("For ends with its context", !sleep.For(ctx, time.Hour), 10*time.Second)
		want("an ended context wins over no wait", !sleep.For(ctx, 0), 10*time.Second)
	})
}
