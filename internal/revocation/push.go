package revocation

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/internal/fanout"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/peer"
)

// MethodPush tells a hub of a [registry.Revocation] that the sender's region has made.
const MethodPush = "reach.peer.revoke"

const pushTimeout = 3 * time.Second

// Receipt answers [MethodPush]: the hub enforces the revocation.
type Receipt struct {
	// Stored says that the other healthy hubs of its region do too.
	Stored bool `json:"stored"`
}

// Push tells every hub of regions, and sorts the regions by whether they now enforce the revocation.
func Push(ctx context.Context, mesh *peer.Mesh, regions []string, revocation registry.Revocation) (reached, unreached []string) {
	// The news goes out even if the admin hangs up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pushTimeout)
	defer cancel()
	enforces := fanout.Map(regions, func(region string) bool { return pushTo(ctx, mesh.Links(region), revocation) })
	for i, region := range regions {
		if enforces[i] {
			reached = append(reached, region)
		} else {
			unreached = append(unreached, region)
		}
	}
	return reached, unreached
}

// pushTo tells each hub itself, since a region without quorum cannot pass the news on.
func pushTo(ctx context.Context, links []*peer.Link, revocation registry.Revocation) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var stored, missed atomic.Bool
	var pushes sync.WaitGroup
	for _, link := range links {
		pushes.Go(func() {
			var receipt Receipt
			if err := link.Request(ctx, MethodPush, revocation, &receipt); err != nil {
				missed.Store(true)
			} else if receipt.Stored {
				stored.Store(true)
				cancel()
			}
		})
	}
	pushes.Wait()
	return stored.Load() || len(links) > 0 && !missed.Load()
}
