package hub

import (
	"slices"
	"time"

	"github.com/agent-reach/reach/internal/watchdog"
)

const (
	// stopPatience is how long one part may take to stop.
	stopPatience = 15 * time.Second
	// hungPatience is enough for a part to close its sockets, once the disk is known to hang.
	hungPatience = 250 * time.Millisecond
)

// unwind runs the stops, last first. It leaves behind any that hangs, as those
// that save something do on a hung disk, so that the hub still lets go of its
// clients and ports, and its process can exit.
func (h *Hub) unwind() {
	patience := stopPatience
	if h.parts.Cluster != nil {
		select {
		case <-h.parts.Cluster.Hung():
			patience = hungPatience
		default:
		}
	}
	for _, stop := range slices.Backward(h.stops) {
		if !endsWithin(patience, stop) {
			h.parts.Logger.Warn("a part of the hub does not stop, and is left behind; check the disk")
			patience = hungPatience
		}
	}
}

func endsWithin(limit time.Duration, work func()) bool {
	ended := make(chan bool, 2)
	defer watchdog.Watch(limit, func() { ended <- false })()
	go func() {
		work()
		ended <- true
	}()
	return <-ended
}
