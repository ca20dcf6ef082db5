package presence

import (
	"context"

	"github.com/agent-reach/reach/transport/wire"
)

// Method is the peer method that carries an [Update].
const Method = "reach.peer.presence"

// Update is what one hub tells a sibling about its own connections.
type Update struct {
	// Boot and Sequence let the sibling notice that it has missed an update.
	Boot     uint64 `json:"boot"`
	Sequence uint64 `json:"sequence"`
	// Full replaces all that the sibling knew.
	Full    bool     `json:"full,omitzero"`
	Present []Entry  `json:"present,omitempty"`
	Gone    []string `json:"gone,omitempty"`
}

// sibling is another hub of the region. Presence.mu guards it.
type sibling struct {
	link Link

	// What it has told this hub.
	records        map[string]*record
	boot, sequence uint64

	// What this hub has yet to tell it.
	changed  map[string]bool
	needsAll bool
	// told is closed when the changes so far have been sent.
	told chan struct{}
	wake chan struct{}
	stop context.CancelFunc
}

// SetSiblings names the region's other hubs. The agents of a hub that is no longer among them are dropped.
func (p *Presence) SetSiblings(links map[string]Link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for node, s := range p.siblings {
		if links[node] != s.link {
			s.stop()
			for _, r := range s.records {
				p.unlist(r)
			}
			delete(p.siblings, node)
		}
	}
	for node, link := range links {
		if p.siblings[node] == nil {
			ctx, stop := context.WithCancel(context.Background())
			s := &sibling{
				link: link, records: map[string]*record{},
				changed: map[string]bool{}, needsAll: true, told: make(chan struct{}), wake: make(chan struct{}, 1), stop: stop,
			}
			p.siblings[node] = s
			s.signal()
			p.senders.Go(func() { p.send(ctx, node, s) })
		}
	}
}

// Resync tells a sibling everything again, as after its link has returned.
func (p *Presence) Resync(node string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.siblings[node]; s != nil {
		s.needsAll = true
		s.signal()
	}
}

// Heard reports whether a sibling has told this hub of its agents, and can be sent calls.
func (p *Presence) Heard(node string) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	s := p.siblings[node]
	return s != nil && s.sequence > 0 && s.link.Healthy()
}

// Receive applies a sibling's update. After an error the sibling sends a full one.
func (p *Presence) Receive(node string, update Update) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.siblings[node]
	switch {
	case s == nil:
		return wire.Refuse(wire.Conflict, "%s is not yet known here", node)
	case update.Boot == s.boot && update.Sequence <= s.sequence:
		return nil // It was overtaken by a later one.
	case !update.Full && (update.Boot != s.boot || update.Sequence != s.sequence+1):
		return wire.Refuse(wire.Conflict, "an earlier update is missing")
	}
	s.boot, s.sequence = update.Boot, update.Sequence

	old := s.records
	if update.Full {
		s.records = make(map[string]*record, len(update.Present))
	}
	for _, entry := range update.Present {
		r := old[entry.ID]
		if r == nil || r.Entry != entry {
			r = p.list(entry, node, relay{s.link})
		}
		s.records[entry.ID] = r
	}
	for _, id := range update.Gone {
		if r := s.records[id]; r != nil {
			delete(s.records, id)
			p.unlist(r)
		}
	}
	if update.Full {
		for id, r := range old {
			if s.records[id] != r {
				p.unlist(r)
			}
		}
	}
	return nil
}
