package apply

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
)

func (p *planner) planShifts() {
	for _, service := range sortedKeys(p.files.shifts) {
		written := p.files.shifts[service]
		if shares, err := written.resolve(service, p.outcome[service]); err != nil {
			p.faults = append(p.faults, err)
		} else {
			p.planShift(service, shares, written.String())
		}
	}
	for _, service := range sortedKeys(p.live.services) {
		if len(p.live.services[service].Shift) > 0 && p.files.shifts[service] == nil {
			// It ends after the versions that it shuts out have gone.
			p.absent(kindShift, service, "", removeInstances, removal(wire.MethodShift, wire.Shift{Service: service}))
		}
	}
}

func (p *planner) planShift(service string, shares []wire.Share, detail string) {
	live, action := p.live.services[service], Change
	switch {
	case len(shares) == len(live.Shift) && len(difference(shares, live.Shift)) == 0:
		p.list(Unchanged, kindShift, service, detail)
		return
	case len(shares) == 0:
		p.do(removeInstances, p.list(Remove, kindShift, service, ""), request(wire.MethodShift, wire.Shift{Service: service}))
		return
	case len(live.Shift) == 0:
		action = Create
	}
	what := p.list(action, kindShift, service, detail)
	// Or a canary would take an even share from its arrival until the shift.
	if held := among(shares, live.Versions); action == Create && len(held) > 0 && len(held) < len(shares) {
		p.do(holdTraffic, what, request(wire.MethodShift, wire.Shift{Service: service, Shares: held}))
	}
	p.do(putShifts, what, request(wire.MethodShift, wire.Shift{Service: service, Shares: shares}))
}

// among gives all of the traffic to those of shares that exist already.
func among(shares []wire.Share, versions []wire.VersionState) (held []wire.Share) {
	total := 0.0
	for _, share := range shares {
		if v := findVersion(versions, share.Version); v != nil && (share.Instance == "" || findInstance(v.Instances, share.Instance) != nil) {
			held, total = append(held, share), total+share.Percent
		}
	}
	if total == 0 {
		return nil
	}
	for i := range held {
		held[i].Percent *= 100 / total
	}
	return held
}

// resolve finds the shift's targets among the versions that the service will have.
func (s *shift) resolve(service string, versions []wire.VersionState) (shares []wire.Share, _ error) {
	if len(versions) == 0 {
		return nil, s.errorf("there will be no service %s to shift; define it, or remove the shift", service)
	}
	for _, target := range sortedKeys(s.percents) {
		found := targets(target, versions)
		switch {
		case len(found) == 0:
			return nil, s.errorf("%s will have no version or endpoint %q; define it, or remove its share", service, target)
		case len(found) > 1:
			return nil, s.errorf("%s serves several versions of %s; name a version, or one instance by its id", target, service)
		}
		share := found[0]
		if slices.ContainsFunc(shares, share.Overlaps) {
			return nil, s.errorf("%s overlaps another share; name a version or its endpoints, not both", target)
		}
		share.Percent = s.percents[target]
		shares = append(shares, share)
	}
	return shares, nil
}

func targets(target string, versions []wire.VersionState) (found []wire.Share) {
	if findVersion(versions, target) != nil {
		return []wire.Share{{Version: target}}
	}
	for _, v := range versions {
		for _, instance := range v.Instances {
			if wire.TargetsInstance(target, instance.ID, instance.Address) {
				found = append(found, wire.Share{Version: v.Version, Instance: instance.ID})
			}
		}
	}
	return found
}

func (s *shift) String() string {
	var parts []string
	for _, target := range sortedKeys(s.percents) {
		parts = append(parts, fmt.Sprintf("%s=%g", target, s.percents[target]))
	}
	return strings.Join(parts, " ")
}
