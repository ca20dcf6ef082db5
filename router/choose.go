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

// choose finds the best instance of any of targets. Under a shift that is one
// of the share that the call has drawn, or of another if that share cannot serve.
func (f *flight) choose(targets []*target, choice balance.Choice) (_ balance.Choice, chosen *target) {
	choice.Session = f.session(targets)
	shifted := false
	for _, t := range targets {
		instance := ""
		if t.isA2A() { // Nobody checks the ids in a call to any other service.
			instance = f.pinned
		}
		if t.shift != nil && instance == "" {
			if shifted = true; f.point == 0 {
				f.point = t.shift.draw(choice.Session) | 1
			}
			share := t.shift.at(f.point)
			if instance = share.Instance; share.Version != t.definition.Version {
				continue
			}
		}
		if choice.Offer(f.Instances.OfVersion(t.definition.Service, t.definition.Version), t.definition.Version, instance) {
			chosen = t
		}
	}
	if best, failures := choice.Best(); !shifted || best != nil && failures == 0 {
		return choice, chosen
	}
	for _, t := range targets {
		for i := 0; t.shift != nil && i < len(t.shift.shares); i++ {
			share := t.shift.shares[i]
			if f.takes(share, t) && choice.Offer(f.Instances.OfVersion(t.definition.Service, share.Version), share.Version, share.Instance) {
				chosen = t
			}
		}
	}
	return choice, chosen
}

// session returns the key that keeps a call to a stateful service on one instance.
func (f *flight) session(targets []*target) string {
	if f.conversation != "" && slices.ContainsFunc(targets, (*target).isA2A) {
		return f.conversation
	}
	if !slices.ContainsFunc(targets, func(t *target) bool { return t.definition.Stateful }) {
		return ""
	}
	if f.sessionKey == nil {
		f.sessionKey = new(sessionKey(f.call))
	}
	return *f.sessionKey
}

func sessionKey(call *wire.Call) string {
	if call.SessionID != "" {
		return call.SessionID
	}
	user := ""
	for name, value := range wire.Members(call.Payload) {
		if isSession := string(name) == "session_id"; isSession || string(name) == "user_id" {
			key := string(wire.Text(value))
			if value.Kind() == '0' {
				key = string(value)
			}
			if isSession && key != "" {
				return key
			} else if !isSession {
				user = key
			}
		}
	}
	return user
}
