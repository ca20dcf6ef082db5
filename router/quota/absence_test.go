package quota

import (
	"strconv"
	"testing"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

func TestAStoppedHubsShareIsUsedOnce(t *testing.T) {
	for name, meanwhile := range map[string]func(r *rig){
		"nothing else happens": func(*rig) {},
		"the heir restarts":    func(r *rig) { r.stop(1, false); r.start(1) },
		"the heir crashes":     func(r *rig) { time.Sleep(2 * saveInterval); r.stop(1, true); r.start(1) },
		"the heir is cut off":  func(r *rig) { r.hubs[1].side.Store(1) },
	} {
		t.Run(name, func(t *testing.T) {
			inRegion(t, 3, func(t *testing.T, r *rig) {
				a := per(90, day)
				r.want("before", r.inTurn(5, a, 0), 5)
				r.stop(0, false)
				r.want("while it is stopped", r.inTurn(100, a, 1, 2), 85)
				meanwhile(r)
				r.start(0)
				r.want("after", r.inTurn(100, a, 0, 1, 2), 0)
			})
		})
	}
}

func TestTheOnlyCallOfARateLimitOutlivesItsHub(t *testing.T) {
	inRegion(t, 3, func(t *testing.T, r *rig) {
		a := per(1, time.Second)
		r.stop(0, false)
		r.want("while it is stopped", r.inTurn(3, a, 2), 1)
		time.Sleep(time.Second + 2*latency)
		r.start(0)
		r.want("the first calls after its start", r.inTurn(3, a, 0), 1)
	})
}

func TestAShareComesBackInParts(t *testing.T) {
	inRegion(t, 3, func(t *testing.T, r *rig) {
		a := per(1, day)
		spend := func(hub int) (passed int64) {
			for i := range partBytes / 80 {
				if r.on(hub).Take(t.Context(), &wire.Caller{Name: strconv.Itoa(i), Region: "us"}, a) == nil {
					passed++
				}
			}
			return passed
		}
		r.stop(0, false)
		r.want("while it is stopped", spend(1), partBytes/80)
		r.start(0)
		r.want("after", spend(0), 0)
	})
}

func TestAnHeirOrOwnerThatLosesTrack(t *testing.T) {
	a := per(90, day)
	inRegion(t, 3, func(t *testing.T, r *rig) {
		r.want("before", r.inTurn(10, a, 0), 10)
		r.stop(0, false)
		r.stop(1, true)
		r.start(0)
		r.want("with a dead heir", r.inTurn(100, a, 0), 30)
		r.on(0).SetHubs([]string{"0", "2"})
		time.Sleep(maxBackoff)
		r.want("once that is removed", r.inTurn(100, a, 0), 50)
	})
	inRegion(t, 3, func(t *testing.T, r *rig) {
		r.stop(0, false)
		r.hubs[0].disk.Clear()
		r.start(0)
		time.Sleep(2 * ownerPoll)
		r.hubs[0].side.Store(1)
		r.want("on both sides of a cut, after the owner lost its disk", r.inTurn(300, a, 0, 1, 2), 90)
	})
}
