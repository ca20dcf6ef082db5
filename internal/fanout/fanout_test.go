package fanout_test

import (
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-reach/reach/internal/fanout"
)

func TestMapRunsAllAtOnceAndKeepsOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, waits := time.Now(), []time.Duration{3 * time.Second, time.Second, 2 * time.Second}
		ended := fanout.Map(waits, func(wait time.Duration) time.Duration {
			time.Sleep(wait)
			return time.Since(began)
		})
		if !slices.Equal(ended, waits) {
			t.Fatalf("they ended after %v, not %v", ended, waits)
		}
	})
}

func TestTryKeepsEachFailureBesideItsItem(t *testing.T) {
	numbers, failures := fanout.Try([]string{"1", "two", "3"}, strconv.Atoi)
	if !slices.Equal(numbers, []int{1, 0, 3}) || failures[0] != nil || failures[1] == nil || failures[2] != nil {
		t.Fatalf("got %v and %v", numbers, failures)
	}
}
