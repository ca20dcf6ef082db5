package cli

import (
	"log/slog"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// heapShare of a container's memory leaves the rest to socket buffers and mapped files.
const heapShare = 0.8

// fitMemory has the collector keep the process within its cgroup's limit, unless GOMEMLIMIT is set.
func fitMemory(logger *slog.Logger) {
	if _, err := memlimit.Set(memlimit.WithRatio(heapShare)); err != nil {
		logger.Debug("no memory limit was found", "error", err)
	}
}
