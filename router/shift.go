package router

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/transport/wire"
)

// shift is an operator's division of one service's calls.
type shift struct {
	shares []wire.Share
	total  float64
	draws  atomic.Uint64
}

func newShift(shares []wire.Share) *shift {
	if len(shares) == 0 {
		return nil
	}
	s := &shift{shares: shares}
	for _, share := range shares {
		s.total += share.Percent
	}
	return s
}

// draw returns a point of the whole uint64 range. Steps of the golden ratio
// spread even a few calls in the right proportions, where chance would not.
func (s *shift) draw(session string) uint64 {
	if session != "" {
		return balance.Rendezvous(session, "")
	}
	return s.draws.Add(1) * 0x9e3779b97f4a7c15
}

func (s *shift) at(point uint64) (chosen *wire.Share) {
	left := float64(point) / math.MaxUint64 * s.total
	for i := range s.shares {
		if s.shares[i].Percent > 0 && left >= 0 {
			chosen, left = &s.shares[i], left-s.shares[i].Percent
		}
	}
	return chosen
}

// takes reports whether a share may get the call at all. One at zero percent
// is reached only by asking for its version.
func (f *flight) takes(share wire.Share, t *target) bool {
	return share.Version == t.definition.Version && (share.Percent > 0 || f.call.Version != "" && !f.call.Narrowed)
}

// isShiftedOut reports whether a shift leaves t's version no calls.
func (f *flight) isShiftedOut(t *target) bool {
	return t.shift != nil && !slices.ContainsFunc(t.shift.shares, func(share wire.Share) bool { return f.takes(share, t) })
}
