// Package heap fits Go's garbage collector to a hub that has its process to itself.
package heap

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/agent-reach/reach/internal/sleep"
)

// heapShare of a container's memory leaves the rest to socket buffers and mapped files.
const heapShare = 0.8

// Fit has the collector keep the process within its cgroup's limit, unless GOMEMLIMIT is set.
func Fit(logger *slog.Logger) {
	if _, err := memlimit.Set(memlimit.WithRatio(heapShare)); err != nil {
		logger.Debug("no memory limit was found", "error", err)
	}
}

const (
	paceEvery = 250 * time.Millisecond
	// busyBytes allocated within some looks mean that calls are flowing. Gossip comes near that in any one.
	busyLooks, busyBytes = 4, 4 << 20
	// busyFor is how long a hub counts as busy after that.
	busyFor = 5 * time.Second
	// busyHeadroom is the least garbage that a busy hub gathers between collections.
	busyHeadroom = 64 << 20
	idlePercent  = 40
)

// Pace trades memory for CPU only while the hub is busy, unless GOGC is set. A hub's
// live heap is a few megabytes, so under load the collector would run many times a second.
func Pace(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var allocated [busyLooks]uint64
	var percent uint64
	var busyUntil time.Time
	for look := 0; sleep.For(ctx, paceEvery); look = (look + 1) % busyLooks {
		metrics.Read(samples)
		before := cmp.Or(allocated[look], allocated[0])
		if allocated[look] = samples[0].Value.Uint64(); before > 0 && allocated[look]-before > busyBytes {
			busyUntil = time.Now().Add(busyFor)
		}
		wanted := uint64(idlePercent)
		if time.Now().Before(busyUntil) {
			// Whole hundreds, because each change stops the world.
			wanted = 100 * max(1, busyHeadroom/max(samples[1].Value.Uint64(), 4<<20))
		}
		if wanted != percent {
			percent = wanted
			debug.SetGCPercent(int(percent))
		}
	}
}
