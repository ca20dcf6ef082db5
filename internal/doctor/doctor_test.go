package doctor

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

func soundRegion(now time.Time) *wire.Checkup {
	c := &wire.Checkup{Region: "us", Clocks: []wire.ClockReading{{Node: "us-1"}, {Node: "eu-1", AheadMS: 3, MarginMS: 40}}}
	for _, node := range []string{"us-1", "us-2", "us-3"} {
		c.Hubs = append(c.Hubs, wire.HubCheckup{
			HubStatus: wire.HubStatus{Node: node, State: "follower", Voter: true, Term: 2, Index: 9, StateHash: "a"},
			Leader:    "us-1", Gossiping: []string{"eu-1"}, Expiries: map[string]time.Time{"hub": now.Add(200 * day), "root": now.Add(900 * day)},
			Regions: []wire.RegionStatus{{Region: "eu", Reachable: true, Epoch: 1, Links: []wire.LinkStatus{{Node: "eu-1", Up: true}}}},
		})
	}
	return c
}

func TestEachFaultOfARegionIsNamed(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		harm func(c *wire.Checkup)
		want []string
	}{
		"none":             {func(*wire.Checkup) {}, nil},
		"a write underway": {func(c *wire.Checkup) { c.Hubs[1].Index, c.Hubs[1].StateHash = 10, "b" }, nil},
		"divergence":       {func(c *wire.Checkup) { c.Hubs[1].StateHash = "b" }, []string{"fail state us"}},
		"raft blocked":     {func(c *wire.Checkup) { c.Hubs[2].Leader = "" }, []string{"warn quorum us", "fail raft us-3"}},
		"gossip blocked":   {func(c *wire.Checkup) { c.Hubs[0].Gossiping = nil }, []string{"fail gossip us-1"}},
		"quic blocked": {
			func(c *wire.Checkup) { c.Hubs[0].Regions[0].Links[0].Up, c.Hubs[0].Regions[0].Reachable = false, false },
			[]string{"fail quic us-1", "fail region eu"},
		},
		"full disk":      {func(c *wire.Checkup) { c.Hubs[1].AuditProblem = "no space" }, []string{"fail audit us-2"}},
		"root ends soon": {func(c *wire.Checkup) { c.Hubs[2].Expiries["root"] = now.Add(20 * day) }, []string{"warn root certificate us-3"}},
		"expired":        {func(c *wire.Checkup) { c.Hubs[1].Expiries["hub"] = now.Add(-day) }, []string{"fail hub certificate us-2"}},
		"slow answer":    {func(c *wire.Checkup) { c.Clocks[1].AheadMS, c.Clocks[1].MarginMS = 4000, 4000 }, nil},
		"drift":          {func(c *wire.Checkup) { c.Clocks[1].AheadMS = -30_000 }, []string{"warn hub clocks us"}},
		"wrong hour":     {func(c *wire.Checkup) { c.Clocks[1].AheadMS = 3_600_000 }, []string{"fail hub clocks us"}},
	} {
		checkup := soundRegion(now)
		c.harm(checkup)
		var report Report
		report.region(checkup, now)
		var got []string
		for _, check := range report {
			if check.Grade != OK {
				got = append(got, fmt.Sprint(check.Grade, " ", check.Name, " ", check.Subject))
			}
			if (check.Grade == OK) != (check.Next == "") {
				t.Errorf("%s: only trouble has a next step: %+v", name, check)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAHubCutOffFromItsSiblingsAnswersForItself(t *testing.T) {
	majority, alone := soundRegion(time.Now()), soundRegion(time.Now())
	majority.Hubs[2].State, alone.Hubs[0].State, alone.Hubs[1].State = wire.HubUnreachable, wire.HubUnreachable, wire.HubUnreachable
	if regions := regionsOf([]*visit{{checkup: alone}, {}, {checkup: majority}}); len(regions) != 1 || slices.ContainsFunc(regions[0].Hubs, silent) {
		t.Errorf("got %+v", regions)
	}
}
