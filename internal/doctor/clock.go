package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/transport/wire"
)

// noticeableSkew harms nothing yet, but shows that a clock is not being set.
const noticeableSkew = 2 * time.Second

func (r *Report) ownClock(address string, hub wire.ClockReading) {
	r.skew("clock", address, wire.ClockReading{Node: "this machine"}, hub)
}

// hubClocks compares the two hubs that are furthest apart.
func (r *Report) hubClocks(region string, clocks []wire.ClockReading) {
	if len(clocks) > 1 {
		slowest := slices.MinFunc(clocks, func(a, b wire.ClockReading) int { return cmp.Compare(a.AheadMS+a.MarginMS, b.AheadMS+b.MarginMS) })
		fastest := slices.MaxFunc(clocks, func(a, b wire.ClockReading) int { return cmp.Compare(a.AheadMS-a.MarginMS, b.AheadMS-b.MarginMS) })
		r.skew("hub clocks", region, slowest, fastest)
	}
}

// skew counts only what a slow answer cannot explain.
func (r *Report) skew(name, subject string, behind, ahead wire.ClockReading) {
	if behind.AheadMS > ahead.AheadMS {
		behind, ahead = ahead, behind
	}
	gap := time.Duration(ahead.AheadMS-behind.AheadMS) * time.Millisecond
	certain := gap - time.Duration(ahead.MarginMS+behind.MarginMS)*time.Millisecond
	if certain <= noticeableSkew {
		r.ok(name, subject, "within %s", max(gap, time.Millisecond))
		return
	}
	grade := Warn
	if certain > pki.Skew {
		grade = Fail
	}
	r.add(grade, name, subject, fmt.Sprintf("%s is %s ahead of %s", ahead.Node, gap.Round(time.Second), behind.Node),
		fmt.Sprintf("set both by NTP: credentials are refused beyond %.0f minutes", pki.Skew.Minutes()))
}
