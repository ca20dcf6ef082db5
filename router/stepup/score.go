package stepup

import (
	"math"
	"time"
)

// HighRisk is the score from which sensitive calls need approval.
const HighRisk = 70

const (
	// Each count fades to 1/e of itself in its span.
	burstSpan   = 10 * time.Second
	denialSpan  = time.Minute
	lessonSpan  = time.Hour
	historySpan = 14 * 24 * time.Hour

	// A caller reaches HighRisk at newcomerBurst recent calls, plus headroom times
	// its usual number. A third of a hundred is enough, so that such a burst is
	// held even if it is over before three hubs have compared their counts.
	newcomerBurst = 30
	headroom      = 3

	// Denials alone stay below HighRisk.
	pointsPerDenial = 2
	maxDenialPoints = 50

	// A record below this weight is forgotten.
	negligible = 0.01
)

// record is what is known of one caller, as of At.
type record struct {
	At time.Time `json:"at"`
	// Burst counts sensitive calls, held or not.
	Burst   float64 `json:"burst"`
	Denials float64 `json:"denials"`
	// Lessons counts the sensitive calls that were not held.
	Lessons float64 `json:"lessons"`
	// Usual is the highest Burst that the caller has kept up for long. It
	// outlasts Lessons, so that a night or a weekend off does not erase it.
	Usual float64 `json:"usual"`
}

// fade brings the record up to now.
func (r *record) fade(now time.Time) {
	idle := max(now.Sub(r.At), 0).Seconds()
	r.At = now
	r.Burst *= math.Exp(-idle / burstSpan.Seconds())
	r.Denials *= math.Exp(-idle / denialSpan.Seconds())
	r.Lessons *= math.Exp(-idle / lessonSpan.Seconds())
	r.Usual *= math.Exp(-idle / historySpan.Seconds())
}

func (r *record) add(c Counts) {
	r.Burst += float64(c.Passed + c.Held)
	r.Denials += float64(c.Denied)
	r.Lessons += float64(c.Passed)
	r.Usual = max(r.Usual, c.Usual, r.Lessons*burstSpan.Seconds()/lessonSpan.Seconds())
}

func (r *record) score() int {
	rate := HighRisk * r.Burst / (newcomerBurst + headroom*r.Usual)
	return int(min(100, rate+min(maxDenialPoints, pointsPerDenial*r.Denials)))
}

// weight is how much would be lost by forgetting the record.
func (r *record) weight() float64 { return r.Burst + r.Denials + r.Usual }
