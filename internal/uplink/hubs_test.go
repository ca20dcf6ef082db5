package uplink

import (
	"slices"
	"testing"
	"time"
)

func TestHubOrder(t *testing.T) {
	hubs := hubList{given: []string{"lb:1", "b:1"}}
	hubs.learn([]string{"a:1", "b:1"})
	if got := hubs.order([]string{"issued:1"}); !slices.Equal(got, []string{"lb:1", "b:1", "a:1"}) {
		t.Errorf("with a given list: %v", got)
	}
	hubs.left = "lb:1"
	if got := hubs.order(nil); !slices.Equal(got, []string{"lb:1", "b:1", "a:1"}) {
		t.Errorf("after leaving a proxy: %v", got)
	}
	hubs.left = "b:1"
	if got := hubs.order(nil); !slices.Equal(got, []string{"lb:1", "a:1", "b:1"}) {
		t.Errorf("after leaving a hub: %v", got)
	}
	firsts := map[string]bool{}
	for range 200 {
		firsts[new(hubList).order([]string{"a:1", "b:1", "c:1"})[0]] = true
	}
	if len(firsts) != 3 {
		t.Errorf("clients spread over %v only", firsts)
	}
}

func TestBackoffDoublesUpToAMinute(t *testing.T) {
	pauses := backoff(time.Second)
	for _, seconds := range []time.Duration{1, 2, 4, 8, 16, 32, 60, 60} {
		if step, got := seconds*time.Second, pauses.next(); got > step || got < step*3/4 {
			t.Errorf("paused %s at the step of %s", got, step)
		}
	}
}
