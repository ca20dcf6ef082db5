package beats

import (
	"context"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// Method is the peer method that carries a [Report] and answers a [Receipt].
const Method = "reach.peer.beats"

const tellTimeout = time.Second

// Report is what a hub tells a sibling at each tick. The zero Report only asks for a [Receipt].
type Report struct {
	Boot  uint64 `json:"boot"`
	Ticks int64  `json:"ticks"`
	// Ages says how many ticks ago each instance was heard, for those that the sibling has not been told.
	Ages map[string]int64 `json:"ages,omitempty"`
	// Unreached names the siblings that the sender cannot tell, so that the receiver passes its beats on.
	Unreached []string `json:"unreached,omitempty"`
}

// Receipt lets the sender of a [Report] notice that the sibling has restarted.
type Receipt struct {
	Boot uint64 `json:"boot"`
}

// Link is the way to a sibling hub.
type Link interface {
	Request(ctx context.Context, method string, params, result any) error
}

// sibling is another hub of the region. Table.mu guards it.
type sibling struct {
	link Link
	turn chan struct{} // holds a token while a report is on its way

	// What it has reported.
	clock       clock
	boot        uint64
	latestTicks int64

	// What this hub has yet to tell it, and to which of its runs it told the rest: zero after a failure.
	untold   map[string]bool
	toldBoot uint64
}

// SetSiblings names the region's other hubs.
func (t *Table) SetSiblings(links map[string]Link) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for node, s := range t.siblings {
		if links[node] != nil {
			continue
		}
		delete(t.siblings, node)
		for _, p := range t.pulses {
			if last := p.last.Load(); last.clock == &s.clock {
				p.hear(&t.all, last.age())
			}
		}
	}
	for node, link := range links {
		if t.siblings[node] == nil {
			t.siblings[node] = &sibling{turn: make(chan struct{}, 1), untold: map[string]bool{}}
		}
		t.siblings[node].link = link
	}
}

// tell sends a sibling one report. Unless evenIfEmpty, it sends none when an earlier one has said it all.
func (t *Table) tell(ctx context.Context, s *sibling, evenIfEmpty bool) {
	ctx, cancel := context.WithTimeout(ctx, tellTimeout)
	defer cancel()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return
	}
	report, link := t.nextReport(s)
	if len(report.Ages) > 0 || evenIfEmpty {
		var receipt Receipt
		if link.Request(ctx, Method, report, &receipt) != nil {
			receipt = Receipt{}
		}
		t.settle(s, receipt)
	}
}

func (t *Table) nextReport(s *sibling) (Report, Link) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// Ticks never go without the beats that came during them.
	if s.toldBoot == 0 {
		return Report{}, s.link
	}
	report := Report{Boot: t.boot, Ticks: t.own.ticks.Load(), Ages: map[string]int64{}}
	for id := range s.untold {
		report.Ages[id] = t.pulses[id].last.Load().age()
	}
	for node, other := range t.siblings {
		if other.toldBoot == 0 {
			report.Unreached = append(report.Unreached, node)
		}
	}
	clear(s.untold)
	return report, s.link
}

// settle has a sibling told everything again if it may have missed something.
func (t *Table) settle(s *sibling, receipt Receipt) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if receipt.Boot != s.toldBoot && receipt.Boot != 0 {
		clear(s.untold)
		for id, p := range t.pulses {
			// Each hub speaks for the live instances that it hears itself.
			if p.last.Load().clock == &t.own || p.Stopped() {
				s.untold[id] = true
			}
		}
	}
	s.toldBoot = receipt.Boot
}

// Receive applies a sibling's report.
func (t *Table) Receive(node string, report Report) (Receipt, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.siblings[node]
	if s == nil || !t.running {
		return Receipt{}, wire.Refuse(wire.Conflict, "this hub is not yet ready for the beats of %s", node)
	}
	if report.Boot != 0 {
		t.apply(s, report)
	}
	return Receipt{Boot: t.boot}, nil
}

func (t *Table) apply(s *sibling, report Report) {
	if report.Boot != s.boot {
		s.boot, s.latestTicks = report.Boot, report.Ticks
	}
	passed := report.Ticks - s.latestTicks
	if passed < 0 {
		return // It was given up on, and a later one has said it all.
	}
	// The beats go first, so that no call finds an instance expired in between.
	for id, age := range report.Ages {
		if p := t.pulses[id]; p != nil && (p.last.Load().clock == &s.clock || t.isNews(p, age)) {
			p.hear(&s.clock, age-passed)
			t.passOn(id, report.Unreached)
		}
	}
	s.latestTicks = report.Ticks
	s.clock.advance(passed)
}

func (t *Table) passOn(id string, nodes []string) {
	for _, node := range nodes {
		if s := t.siblings[node]; s != nil {
			s.untold[id] = true
		}
	}
}

// isNews reports whether a beat of that age says more than the last one known.
func (t *Table) isNews(p *Pulse, age int64) bool {
	last := p.last.Load()
	// The clocks of two hubs can differ by the time that a report takes, and a stalled one by any time.
	return age <= last.age()+1 || last.clock == &t.all || last.clock.stalled() && age <= p.life
}
