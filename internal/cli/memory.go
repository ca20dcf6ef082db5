package cli

import (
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

// fitMemory has the collector keep the process within its cgroup's limit, unless GOMEMLIMIT is set.
func fitMemory(logger *slog.Logger) {
	if _, err := memlimit.Set(memlimit.WithRatio(heapShare)); err != nil {
		logger.Debug("no memory limit was found", "error", err)
	}
}

const (
	paceEvery = 250 * time.Millisecond
	// busyBytes allocated between two looks mean that calls are flowing.
	busyBytes = 1 << 20
	// busyFor is how long a hub counts as busy after that.
	busyFor = 5 * time.Second
	// busyHeadroom is the least garbage that a busy hub gathers between collections.
	busyHeadroom = 64 << 20
	idlePercent  = 40
)

// paceCollector trades memory for CPU only while the hub is busy, unless GOGC is set. A hub's
// live heap is a few megabytes, so under load the collector would run many times a second.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var allocated, percent uint64
	var busyUntil time.Time
	for sleep.For(ctx, paceEvery) {
		metrics.Read(samples)
		before := allocated
		if allocated = samples[0].Value.Uint64(); before > 0 && allocated-before > busyBytes {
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
