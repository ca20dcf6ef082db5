package hub

import (
	"net"

	"github.com/agent-reach/reach/transport/budget"
)

// limitClients has the API port's sockets counted, and shows the limits as metrics.
func (h *Hub) limitClients(room *budget.Budget, listener net.Listener) net.Listener {
	each := func(read func(budget.Usage) int64) func(func(float64, ...string)) {
		return func(emit func(float64, ...string)) {
			for _, usage := range room.Usage() {
				emit(float64(read(usage)), usage.Key)
			}
		}
	}
	labels := []string{"limit"}
	h.metrics.GaugeVec("limit_used", "How much of a limit is in use; of one on each identity, by the identity that uses most.", labels,
		each(func(u budget.Usage) int64 { return u.Used }))
	h.metrics.GaugeVec("limit_max", "The limit.", labels, each(func(u budget.Usage) int64 { return u.Max }))
	h.metrics.CounterVec("limit_refusals_total", "How often a limit has refused, delayed or closed something.", labels,
		each(func(u budget.Usage) int64 { return u.Refusals }))
	return room.Listener(listener)
}
