package upstream

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestThreeFailuresGoOfflineAndOneSuccessComesBackSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var failures atomic.Int32
		var healed atomic.Bool
		changes := make(chan error)
		m := Watch(nil, func(context.Context) error {
			if healed.Load() {
				return nil
			}
			failures.Add(1)
			return errors.New("down")
		}, func(cause error) { changes <- cause })
		defer m.Close()
		if !m.Online() {
			t.Fatal("a new endpoint is offline")
		}
		if cause := <-changes; cause == nil || m.Online() || failures.Load() != 3 {
			t.Fatalf("after %d failures: %v, online %v", failures.Load(), cause, m.Online())
		}
		healed.Store(true)
		since := time.Now()
		if cause := <-changes; cause != nil || !m.Online() || time.Since(since) > quickestRecheck {
			t.Fatalf("after %s: %v, online %v", time.Since(since), cause, m.Online())
		}
	})
}

func TestChecksAreSpreadOverTheInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		perSecond, started := map[time.Duration]int{}, time.Now()
		for range 2000 {
			m := Watch(nil, func(context.Context) error {
				mu.Lock()
				defer mu.Unlock()
				perSecond[time.Since(started).Truncate(time.Second)]++
				return nil
			}, nil)
			t.Cleanup(m.Close)
		}
		time.Sleep(20 * time.Second)
		mu.Lock()
		defer mu.Unlock()
		for second := range time.Duration(20) {
			if n := perSecond[second*time.Second]; n < 100 || n > 400 {
				t.Errorf("%d checks in second %d", n, second)
			}
		}
	})
}
