package federation

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	// hedgeDelay is how long past a round trip Ask waits before it asks the next hub too.
	hedgeDelay = 100 * time.Millisecond
	// patience is how long a call waits for a region whose links have all just gone quiet.
	patience  = 3 * time.Second
	pollPause = 10 * time.Millisecond
)

// Forward sends a call to one hub of a region, and to the next only if that
// one surely did not take it.
func (f *Federation) Forward(ctx context.Context, region, service string, call *wire.Call) (wire.Reply, error) {
	var d *detail
	holder := ""
	if r := f.region(region); r != nil {
		if d = r.details.cached(service); d != nil {
			holder = *d.holder.Load()
		}
	}
	for waited := time.Duration(0); ; waited += pollPause {
		links := f.mesh.Links(region)
		first := slices.IndexFunc(links, func(l *peer.Link) bool { return l.Hub().Node == holder })
		if first < 0 {
			first = rand.Int()
		}
		var refusal *wire.Error
		for i := range links {
			reply, err := links[(first%len(links)+i)%len(links)].Call(ctx, wire.MethodForward, call)
			if err == nil && d != nil && reply.Hub != holder {
				d.holder.Store(new(reply.Hub))
			}
			if !wire.IsDeclined(err) {
				return reply, err
			}
			if declined := wire.Classify(err); declined.Region != "" {
				refusal = declined
			}
		}
		// A hub has looked at the call and hoped that a sibling could do better. None is left to wait for.
		if refusal != nil && !slices.ContainsFunc(links, isLate) {
			refusal.Declined = false
			return wire.Reply{}, refusal
		}
		if waited >= patience || !slices.ContainsFunc(links, (*peer.Link).Connected) || f.hasAlternative(region, call) {
			return wire.Reply{}, noHubAnswers(region)
		}
		if !sleep.For(ctx, pollPause) {
			return wire.Reply{}, noHubAnswers(region)
		}
	}
}

func isLate(l *peer.Link) bool { return l.Connected() && !l.Healthy() }

// hasAlternative reports whether another region could take the call right now.
func (f *Federation) hasAlternative(region string, call *wire.Call) bool {
	return call.Region == "" && slices.ContainsFunc(f.Offering(call.Service, call.Capability), func(other string) bool {
		return other != region && f.Reachable(other)
	})
}

func noHubAnswers(region string) *wire.Error {
	return wire.Refuse(wire.NoAvailableAgent, "no hub of region %s answers; see `reach federation status`", region)
}

// Ask sends a request that is safe to repeat to a region, and returns the
// first answer. A hub that is slow to answer does not hold it up.
func Ask[T any](ctx context.Context, f *Federation, region, method string, params any) (result T, err error) {
	var links []*peer.Link
	for _, link := range f.mesh.Links(region) {
		if link.Healthy() {
			links = slices.Insert(links, rand.IntN(len(links)+1), link)
		}
	}
	for _, link := range f.mesh.Links(region) {
		if link.Connected() && !slices.Contains(links, link) {
			links = append(links, link)
		}
	}
	type answer struct {
		result T
		err    error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan answer, len(links))
	for asked := 0; len(links) > 0 || asked > 0; {
		var hedge <-chan time.Time
		if len(links) > 0 {
			link := links[0]
			links, asked, hedge = links[1:], asked+1, time.After(link.RTT()+hedgeDelay)
			go func() {
				var a answer
				a.err = link.Request(ctx, method, params, &a.result)
				answers <- a
			}()
		}
		select {
		case a := <-answers:
			if asked--; !wire.IsDeclined(a.err) && !errors.Is(a.err, wire.AllAgentsFailed) {
				return a.result, a.err
			}
		case <-hedge:
		}
	}
	return result, noHubAnswers(region)
}
