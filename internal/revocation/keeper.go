// Package revocation keeps revoked credentials out of a hub. It says who may
// come in, ends the sessions of those who no longer may, and exchanges
// revocations with the other regions.
//
// A revocation is pushed to every hub at once. A region that missed it sees the
// digest in the home region's summary change, and asks. Either way a hub
// enforces what it has heard from memory until its own region has stored it.
package revocation

import (
	"context"
	"log/slog"
	"sync"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// Config is what a [Keeper] works with.
type Config struct {
	Region string
	View   func() *registry.View
	// Apply changes the region's registry.
	Apply func(context.Context, registry.Command) error
	// Notice, if set, hears of each caller of this region that comes in, and may refuse it.
	Notice func(context.Context, *wire.Caller) *wire.Error
	Logger *slog.Logger
}

// Keeper is one hub's knowledge of who is revoked. It is safe for concurrent use.
type Keeper struct {
	config Config

	mu sync.RWMutex
	// unstored holds the generations that were heard of and are not in the registry yet.
	unstored map[holder]uint64
	// admitted has an entry for each set of credentials that has come in and is not revoked.
	admitted map[wire.Caller]standing
}

type holder struct{ region, name string }

// standing is shared by all sessions of one identity, so that a request adds nothing to the keeper.
type standing struct {
	ctx context.Context
	end context.CancelCauseFunc
}

// New returns a keeper. It must be told of each change: see [Keeper.Follow].
func New(config Config) *Keeper {
	return &Keeper{config: config, unstored: map[holder]uint64{}, admitted: map[wire.Caller]standing{}}
}

// Check refuses a caller that is revoked, or banned from this region.
func (k *Keeper) Check(caller *wire.Caller) *wire.Error {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.check(caller)
}

func (k *Keeper) check(caller *wire.Caller) *wire.Error {
	view, home := k.config.View(), caller.Region
	if home == k.config.Region {
		home = ""
	}
	switch {
	case caller.Generation < max(view.Revocations(home).Generation(caller.Name), k.unstored[holder{home, caller.Name}]):
		return wire.Refuse(wire.Unauthenticated, "the credentials of %s have been revoked; ask an admin of region %s for new ones", caller, caller.Region)
	case view.Banned(caller):
		return wire.Refuse(wire.Unauthenticated, "%s is banned from region %s; ask an admin there", caller, k.config.Region)
	default:
		return nil
	}
}

// Admit is [Keeper.Check] and [Keeper.Settle] for a client. The context ends as
// soon as Check would refuse, with that refusal as its cause.
func (k *Keeper) Admit(ctx context.Context, caller *wire.Caller) (context.Context, *wire.Error) {
	if refusal := k.Settle(ctx, caller); refusal != nil {
		return nil, refusal
	}
	key := *caller
	key.Token = ""
	k.mu.RLock()
	s, known := k.admitted[key]
	k.mu.RUnlock()
	if known {
		return s.ctx, nil
	}
	// Checking and entering under one lock leaves no gap for a revocation to fall into.
	k.mu.Lock()
	defer k.mu.Unlock()
	if refusal := k.check(caller); refusal != nil {
		return nil, refusal
	}
	if s, known = k.admitted[key]; !known {
		s.ctx, s.end = context.WithCancelCause(context.Background())
		k.admitted[key] = s
	}
	return s.ctx, nil
}

// Settle makes sure that a visitor does not find the grants of an earlier holder
// of its name. Newer credentials may arrive before the news of the revocation,
// and are themselves the home region's word for it.
func (k *Keeper) Settle(ctx context.Context, caller *wire.Caller) *wire.Error {
	if caller.Region == k.config.Region {
		if k.config.Notice == nil {
			return nil
		}
		return k.config.Notice(ctx, caller)
	}
	if granted := k.config.View().Identity(caller.String()); !granted.Active() || granted.Generation >= caller.Generation {
		return nil
	}
	if !k.Hear(ctx, caller.Region, []registry.Revocation{{Name: caller.Name, Generation: caller.Generation}}) {
		return wire.Refuse(wire.NoQuorum, "region %s cannot yet withdraw what it granted to the earlier holder of %s; use a hub of region %s",
			k.config.Region, caller, caller.Region)
	}
	return nil
}

// Follow ends the standing of those whom a change of the registry has revoked.
func (k *Keeper) Follow(change registry.Change) {
	if !change.RevocationsChanged() {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for who, generation := range k.unstored {
		if generation <= change.After.Revocations(who.region).Generation(who.name) {
			delete(k.unstored, who)
		}
	}
	k.expel()
}

func (k *Keeper) expel() {
	for caller, s := range k.admitted {
		if refusal := k.check(&caller); refusal != nil {
			s.end(refusal)
			delete(k.admitted, caller)
		}
	}
}
