package registry

import (
	"math"
	"slices"

	"github.com/agent-reach/reach/transport/wire"
)

// SetShift divides a service's calls, or with no shares ends the division.
type SetShift struct {
	Service string `json:"service"`
	// Shares are resolved: each has its Version, and no Target.
	Shares []wire.Share `json:"shares,omitempty"`
}

func (s *SetShift) apply(d *draft) *wire.Error {
	old := d.Service(s.Service)
	if old == nil {
		return wire.Refuse(wire.ServiceNotFound, "there is no service %q in this region; `reach registry list` shows what there is", s.Service)
	}
	total := 0.0
	for i, share := range s.Shares {
		switch {
		case old.Version(share.Version) == nil:
			return wire.Refuse(wire.ServiceNotFound, "%s has no version %q; `reach registry show %[1]s` lists them", s.Service, share.Version)
		case share.Percent < 0 || slices.ContainsFunc(s.Shares[:i], share.Overlaps):
			return wire.Refuse(wire.InvalidPayload, "name each version or instance once, with a percentage from 0 to 100")
		}
		total += share.Percent
	}
	if len(s.Shares) > 0 && math.Abs(total-100) > 0.01 {
		return wire.Refuse(wire.InvalidPayload, "the percentages add up to %g; make that 100", total)
	}
	if !slices.Equal(old.Shift, s.Shares) {
		service := *old
		service.Shift = s.Shares
		d.putService(&service)
	}
	return nil
}

// remainingShift drops the shares of versions and endpoints that have left. If
// no share with traffic is left, the shift ends rather than shut out all calls.
func (s *Service) remainingShift(before *Service) []wire.Share {
	if len(s.Shift) == 0 {
		return nil
	}
	had, has := before.endpointIDs(), s.endpointIDs()
	shares := slices.DeleteFunc(slices.Clone(s.Shift), func(share wire.Share) bool {
		return s.Version(share.Version) == nil || slices.Contains(had, share.Instance) && !slices.Contains(has, share.Instance)
	})
	if !slices.ContainsFunc(shares, func(share wire.Share) bool { return share.Percent > 0 }) {
		return nil
	}
	return shares
}
