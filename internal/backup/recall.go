package backup

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agent-reach/reach/federation"
	"github.com/agent-reach/reach/internal/fanout"
	"github.com/agent-reach/reach/internal/revocation"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// MethodRecall asks a hub of another region for a [Memory] of the asker's.
const MethodRecall = "reach.peer.recall"

const (
	askTimeout = 3 * time.Second
	// refusedPause spaces the attempts that need an admin to act first.
	refusedPause = 15 * time.Second
	// oldPause spaces the questions to a region whose release cannot answer them.
	oldPause = 2 * time.Second
)

// Memory is a page of one region's revocations as another has stored them, with the epoch of the summary that it holds.
type Memory struct {
	revocation.Page
	Epoch uint64 `json:"epoch"`
}

// Remember answers [MethodRecall] for a hub of region.
func (k *Keeper) Remember(region string, query revocation.Query) Memory {
	memory := Memory{Page: revocation.PageOf(k.Machine.state.Registry.View().Revocations(region), query)}
	if summary := k.Regions.Summary(region); summary != nil {
		memory.Epoch = summary.Epoch
	}
	return memory
}

// ask returns, in order of name, the whole word of each region that gives it.
func (k *Keeper) ask(ctx context.Context, regions []string) []*recall {
	answers := fanout.Map(regions, func(region string) *recall { return k.askOne(ctx, region) })
	return slices.DeleteFunc(answers, func(r *recall) bool { return r == nil })
}

func (k *Keeper) askOne(ctx context.Context, region string) *recall {
	r := &recall{Region: region}
	for query := (revocation.Query{}); ; {
		asking, cancel := context.WithTimeout(ctx, askTimeout)
		memory, err := federation.Ask[Memory](asking, k.Regions, region, MethodRecall, query)
		cancel()
		if err != nil {
			k.Logger.Debug("a region did not say what it remembers of this one", "region", region, "error", err)
			return nil
		}
		r.Epoch, r.Revocations = max(r.Epoch, memory.Epoch), append(r.Revocations, memory.Revocations...)
		if memory.Next <= query.From {
			return r
		}
		query.From = memory.Next
	}
}

// CatchUp asks the regions that have not been heard since a restore or a
// recovery, and returns how long to wait before doing so again. Each is believed
// once: at other times, no region can revoke another's identities.
func (k *Keeper) CatchUp(ctx context.Context) (wait time.Duration) {
	held, _ := k.Machine.current()
	if !held.Forgetful {
		return 0
	}
	unheard := slices.DeleteFunc(k.Regions.Names(), func(region string) bool {
		return slices.Contains(held.Heard, region) || !k.Regions.Reachable(region)
	})
	answers := k.ask(ctx, unheard)
	if len(answers) < len(unheard) {
		wait = oldPause
	}
	for _, r := range answers {
		// The epoch that it holds may be this life's own.
		if r.Epoch > k.Machine.state.Registry.View().Epoch {
			r.Epoch++
		}
		if _, err := k.propose(ctx, command{Recall: r}, nil); errors.Is(err, wire.Conflict) {
			k.Logger.Warn("a revocation from before the restore is not in force", "error", err)
			wait = refusedPause
		} else if err == nil {
			k.Logger.Info("heard which of this region's revocations another knows", "region", r.Region, "revocations", len(r.Revocations))
		}
	}
	return wait
}

// Notice lists a caller of this region whose credentials were issued in a part
// of the log that is lost, so that an admin can see and revoke it. It refuses
// one who would otherwise find the grants of an earlier holder of its name.
func (k *Keeper) Notice(ctx context.Context, caller *wire.Caller) *wire.Error {
	holder, view := registry.Holder{Name: caller.Name, Generation: caller.Generation}, k.Machine.state.Registry.View()
	if !view.Forgot(holder) {
		return nil
	}
	if held, _ := k.Machine.current(); !held.Forgetful {
		return nil
	}
	if _, err := k.propose(ctx, command{Adopt: &holder}, nil); err != nil && view.Identity(holder.Name).Active() {
		failure := wire.Classify(err)
		return wire.Refuse(failure.Reason, "region %s was restored, and cannot yet withdraw what it granted to the earlier holder of %s: %s",
			caller.Region, holder.Name, failure.Message)
	}
	return nil
}
