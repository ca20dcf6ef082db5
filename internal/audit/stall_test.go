package audit

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// hangingDisk holds up the writer until it is released.
type hangingDisk struct {
	hanging atomic.Bool
	release chan struct{}
}

func (d *hangingDisk) freeSpace(string) (uint64, error) {
	if d.hanging.Load() {
		<-d.release
	}
	return 1 << 40, nil
}

func TestHungDiskRefusesCallsThatWouldWaitAndIsReported(t *testing.T) {
	for _, lasting := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			disk := &hangingDisk{release: make(chan struct{})}
			var reported, written atomic.Bool
			l := open(t, Config{freeSpace: disk.freeSpace, OnHang: func(error) { reported.Store(true) }})
			disk.hanging.Store(true)
			advance(2 * stallAfter)
			must(t, l.Err()) // The queue has room.
			go func() {
				for range 2 * queueLimit / maxText {
					l.Write(&Record{Status: "ok", Detail: strings.Repeat("x", maxText)})
				}
				written.Store(true)
			}()
			synctest.Wait()
			if !errors.Is(l.Err(), ErrStalled) || written.Load() {
				t.Errorf("with the queue full: Err = %v, all written = %v", l.Err(), written.Load())
			}
			if lasting {
				if advance(hungAfter); !written.Load() {
					t.Error("calls still wait for a log that was given up")
				}
			}
			close(disk.release)
			advance(time.Second)
			must(t, l.Err())
			if !written.Load() || reported.Load() != lasting {
				t.Errorf("all written = %v, hang reported = %v", written.Load(), reported.Load())
			}
		})
	}
}
