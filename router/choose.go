package router

import "github.com/agent-reach/reach/router/balance"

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
