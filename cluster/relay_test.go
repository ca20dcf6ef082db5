package cluster

import (
	"context"
	"sync"
	"testing"
	"time"
)

func TestFollowersAnswerHeartbeatsDuringASlowWrite(t *testing.T) {
	t.Parallel()
	r := newRegion(t, 3)
	r.adjust = func(c *Config) { c.diskTimeout = time.Minute }
	r.start(r.hubs...)
	r.ready(r.hubs...)
	leader, followers := r.roles()
	r.write(leader, "before", r.hubs...)

	disks, release := context.WithCancel(t.Context())
	defer release()
	var stalled sync.WaitGroup
	for _, h := range followers {
		stalled.Add(1)
		reached := sync.OnceFunc(stalled.Done)
		h.disk.Store(new(func() error {
			reached()
			<-disks.Done()
			return nil
		}))
	}
	written := make(chan error, 1)
	go func() {
		_, err := leader.Propose(t.Context(), "journal", []byte("slow"))
		written <- err
	}()
	stalled.Wait()
	for range 2 { // The first answer may have been on its way.
		since := time.Now()
		r.eventually("a follower answers while it writes", func() bool {
			return leader.transport.answeredSince(followers[0].id, since) || leader.transport.answeredSince(followers[1].id, since)
		})
	}
	select {
	case err := <-written:
		t.Fatalf("the write ended before any follower had stored it: %v", err)
	default:
	}
	release()
	if err := <-written; err != nil {
		t.Fatal(err)
	}
}
