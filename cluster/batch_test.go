package cluster

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestWritesGatherWhileTheFollowersStoreABatch(t *testing.T) {
	t.Parallel()
	const writers = 40
	r := newRegion(t, 3)
	r.adjust = func(c *Config) { c.diskTimeout, c.ElectionTimeout = time.Minute, time.Second }
	r.start(r.hubs...)
	r.ready(r.hubs...)
	leader, followers := r.roles()
	r.write(leader, "before", r.hubs...)

	disks, release := context.WithCancel(t.Context())
	defer release()
	for _, h := range followers {
		h.disk.Store(new(func() error { <-disks.Done(); return nil }))
	}
	var syncs atomic.Int64
	leader.disk.Store(new(func() error { syncs.Add(1); return nil }))

	var writing sync.WaitGroup
	write := func(i int) { writing.Go(func() { r.write(leader, fmt.Sprint("write ", i), r.hubs...) }) }
	write(0)
	r.eventually("the leader stores the first write", func() bool { return syncs.Load() == 1 })
	for i := 1; i < writers; i++ {
		write(i)
	}
	r.eventually("all writes reach the leader", func() bool {
		leader.fsm.mu.Lock()
		defer leader.fsm.mu.Unlock()
		return len(leader.fsm.watchers) == writers
	})
	if got := syncs.Load(); got != 1 {
		t.Errorf("the leader synced %d times while its first batch was not committed", got)
	}
	release()
	writing.Wait()
	if got := len(r.converge(r.hubs...)); got != 1+writers {
		t.Errorf("%d writes were applied, want %d", got, 1+writers)
	}
}
