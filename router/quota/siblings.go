package quota

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// Method is the peer method that takes an [Ask] and gives an [Answer].
const Method = "reach.peer.quota"

const askTimeout = time.Second

// Siblings reaches the ledgers of the region's other hubs.
type Siblings interface {
	// Ask delivers ask at most once to the [Ledger.Answer] of a hub.
	Ask(ctx context.Context, node string, ask Ask) (Answer, error)
	// AskHeir delivers errand at most once to the [Ledger.Serve] of a hub.
	AskHeir(ctx context.Context, node string, errand Errand) (Report, error)
}

// Ask is one ledger's request to another. With no Need, Ahead or Unused it changes nothing.
type Ask struct {
	Counter counterID `json:"counter"`
	Count   int64     `json:"count"`
	// Share is the asked hub's part of Count. A hub that is starting does not know it yet.
	Share int64 `json:"share"`
	// Need is for calls that are waiting, and Ahead for calls that are expected.
	Need  int64 `json:"need,omitzero"`
	Ahead int64 `json:"ahead,omitzero"`
	// Unused is part of an earlier loan. Only the lender reads its time, so clocks may differ.
	Unused booking `json:"unused,omitzero"`
}

// Answer is what a ledger lends, and how it stands afterwards.
type Answer struct {
	// Lent meets the need from the hub's share, and Passed from what it had borrowed itself.
	Lent   booking `json:"lent,omitzero"`
	Passed int64   `json:"passed,omitzero"`
	Ahead  booking `json:"ahead,omitzero"`
	// Free is negative if the hub has spent more than its share.
	Free int64 `json:"free"`
	// WaitNS is how long until a hub with nothing free has a call again.
	WaitNS int64 `json:"wait_ns,omitzero"`
}

// region is the hubs among which counts are shared. It is immutable.
type region struct {
	nodes []string // sorted
	self  int
	// away is set while this hub's share is with its heir.
	away bool
}

// heir names the hub that holds the share of another while that is stopped.
func (r *region) heir(hub int) string { return r.nodes[(hub+1)%len(r.nodes)] }

func (r *region) share(count int64, hub int) int64 {
	if r.away && hub == r.self {
		return 0
	}
	hubs := int64(len(r.nodes))
	if int64(hub) < count%hubs {
		return count/hubs + 1
	}
	return count / hubs
}

// SetHubs names the region's hubs, whether they are up or not. This one may be left out.
func (l *Ledger) SetHubs(nodes []string) {
	nodes = append([]string{l.config.Node}, nodes...)
	slices.Sort(nodes)
	nodes = slices.Compact(nodes)
	l.mu.Lock()
	defer l.mu.Unlock()
	if known := l.region.Load(); !slices.Equal(known.nodes, nodes) {
		l.region.Store(&region{nodes, slices.Index(nodes, l.config.Node), known.away})
	}
}

// Answer serves a sibling's request.
func (l *Ledger) Answer(ask Ask) (Answer, error) {
	if l.region.Load().away {
		return Answer{}, wire.Unreachable("hub %s has not taken its share back yet", l.config.Node)
	} else if l.life.Err() != nil {
		return Answer{}, l.stopping()
	}
	borrows := ask.Need > 0 || ask.Ahead > 0
	c := l.lock(ask.Counter, borrows)
	if c == nil && borrows {
		return Answer{}, tooManyCounters()
	} else if c == nil {
		return Answer{Free: ask.Share}, nil
	}
	defer c.mu.Unlock()
	// Checked under the counter's lock, so that the last save holds every loan.
	if l.life.Err() != nil {
		return Answer{}, l.stopping()
	}
	now := l.now()
	c.expire(now)
	if ask.Unused.Calls > 0 {
		c.cancel(ask.Unused)
	}
	var answer Answer
	answer.Lent = c.book(min(ask.Need, ask.Share-c.spent.total), ask.Count, now)
	answer.Passed = c.useStock(ask.Need - answer.Lent.Calls)
	answer.Ahead = c.book(min(ask.Ahead, (ask.Share-c.spent.total)/2), ask.Count, now.add(c.id.loanLife()))
	answer.Free, answer.WaitNS = c.free(ask.Share), int64(c.spent.wait(ask.Share, now))
	return answer, nil
}

// ask treats a sibling that does not answer, itself or through its heir, as one that has nothing.
func (l *Ledger) ask(ctx context.Context, node string, ask Ask) Answer {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	answer, err := l.config.Siblings.Ask(ctx, node, ask)
	if err != nil && wire.Classify(err).Executed == wire.No {
		answer, err = l.askHeir(ctx, node, ask)
	}
	if err != nil {
		l.config.Logger.Debug("a hub did not answer about a quota", "hub", node, "error", err)
		return Answer{}
	}
	return answer
}

func (l *Ledger) askHeir(ctx context.Context, node string, ask Ask) (Answer, error) {
	hubs, errand := l.region.Load(), Errand{For: node, Ask: ask}
	if heir := hubs.heir(slices.Index(hubs.nodes, node)); heir != l.config.Node {
		report, err := l.config.Siblings.AskHeir(ctx, heir, errand)
		return report.Answer, err
	}
	report, err := l.Serve(l.config.Node, errand)
	return report.Answer, err
}

// survey asks all siblings at once how they stand.
func (l *Ledger) survey(ctx context.Context, hubs *region, ask Ask) []Answer {
	answers := make([]Answer, len(hubs.nodes))
	var asking sync.WaitGroup
	for i, node := range hubs.nodes {
		if i != hubs.self {
			ask := Ask{Counter: ask.Counter, Count: ask.Count, Share: hubs.share(ask.Count, i)}
			asking.Go(func() { answers[i] = l.ask(ctx, node, ask) })
		}
	}
	asking.Wait()
	return answers
}
