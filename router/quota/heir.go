package quota

import (
	"context"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// HeirMethod is the peer method that takes an [Errand] and gives a [Report].
const HeirMethod = "reach.peer.quota.heir"

const (
	partBytes = 256 << 10
	// ownerPoll is how often an heir looks whether a hub is back without having asked for its share.
	ownerPoll = time.Second
)

// Errand is a request to the heir of a stopped hub. It is of one of three kinds.
type Errand struct {
	// Bequest is the ledger of the sender, which is stopping. Now is the time on its clock.
	Bequest *saved  `json:"bequest,omitzero"`
	Now     instant `json:"now,omitzero"`
	// Reclaim ends the lending of the sender's share, and reads its ledger from Offset on.
	Reclaim bool `json:"reclaim,omitzero"`
	Offset  int  `json:"offset,omitzero"`
	// Ask is what the stopped hub For would have answered.
	For string `json:"for,omitempty"`
	Ask Ask    `json:"ask,omitzero"`
}

// Report is the outcome of an [Errand].
type Report struct {
	Answer Answer `json:"answer,omitzero"`
	// Part is of a reclaimed ledger's file, whose times are those of the clock that says Now.
	Part []byte  `json:"part,omitzero"`
	More bool    `json:"more,omitzero"`
	Now  instant `json:"now,omitzero"`
}

// estates are the ledgers that stopped hubs have left with this one. Each only lends.
type estates struct {
	mu     sync.Mutex
	byNode map[string]*Ledger
}

// Serve runs the errand of the hub named from.
func (l *Ledger) Serve(from string, errand Errand) (report Report, err error) {
	l.estates.mu.Lock()
	defer l.estates.mu.Unlock()
	switch estate := l.estates.byNode[errand.For]; {
	case l.life.Err() != nil:
		err = l.stopping()
	case errand.Bequest != nil:
		err = l.inherit(from, errand.Bequest.shifted(wallClock()-errand.Now))
	case errand.Reclaim:
		return l.handBack(from, errand.Offset)
	case estate == nil:
		err = wire.Unreachable("hub %s does not hold the share of %s", l.config.Node, errand.For)
	default:
		report.Answer, err = estate.Answer(errand.Ask)
	}
	return report, err
}

func (l *Ledger) inherit(node string, state saved) error {
	l.closeEstate(node)
	store := l.config.Estate(node)
	state.Heir = ""
	if err := write(store, state); err != nil {
		return err
	}
	estate, err := Open(Config{Node: node, Store: store, Logger: l.config.Logger})
	if err != nil {
		return err
	}
	l.estates.byNode[node] = estate
	l.workers.Go(func() { l.watchOwner(estate) })
	return nil
}

func (l *Ledger) handBack(node string, offset int) (Report, error) {
	l.closeEstate(node)
	file, err := l.config.Estate(node).Load()
	rest := file[min(max(offset, 0), len(file)):]
	return Report{Part: rest[:min(len(rest), partBytes)], More: len(rest) > partBytes, Now: wallClock()}, err
}

// watchOwner closes an estate when this ledger closes, or its owner spends by itself again, as after losing its disk.
func (l *Ledger) watchOwner(estate *Ledger) {
	node := estate.config.Node
	for l.pause(ownerPoll, estate.life.Done()) && estate.life.Err() == nil {
		ctx, cancel := context.WithTimeout(l.life, askTimeout)
		_, err := l.config.Siblings.Ask(ctx, node, Ask{})
		if cancel(); err == nil {
			break
		}
	}
	l.estates.mu.Lock()
	defer l.estates.mu.Unlock()
	if l.estates.byNode[node] == estate {
		l.closeEstate(node)
	}
}

// closeEstate needs the estates' lock. The file stays, for its owner to read.
func (l *Ledger) closeEstate(node string) {
	if estate := l.estates.byNode[node]; estate != nil {
		delete(l.estates.byNode, node)
		if err := estate.Close(); err != nil {
			l.config.Logger.Error("cannot save what was spent of a stopped hub's share of quotas", "hub", node, "error", err)
		}
	}
}

func wallClock() instant { return instant(time.Now().UnixNano()) }
