package api

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/agent-reach/reach/cluster"
	"github.com/agent-reach/reach/internal/fanout"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	peerRotation = "reach.peer.rotation"
	// promptTimeout is how long a hub's clients have to renew when asked.
	promptTimeout = 5 * time.Second
)

func addTrustMethods(t *table) {
	t.clients[wire.MethodCAAdvance] = action(advanceCA, func(step wire.CAStep) string { return fmt.Sprint("phase ", step.Phase) }).needs(registry.RoleAdmin)
	t.clients[wire.MethodCAStatus], t.hubs[peerRotation] = answer(caStatus).needs(registry.RoleAdmin), sibling(hubRotation)
}

func advanceCA(ctx context.Context, s *session, step wire.CAStep) (none, error) {
	return none{}, s.Keeper.Advance(ctx, step)
}

// caStatus asks each hub of the region for its own account.
func caStatus(ctx context.Context, s *session, query wire.CAQuery) (wire.CAStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*promptTimeout)
	defer cancel()
	status := wire.CAStatus{Regions: s.Federation.Names()}
	status.Hubs = fanout.Map(s.Cluster.Status().Members, func(member cluster.MemberStatus) (hub wire.CAHub) {
		if member.ID == s.Node {
			hub, _ = hubRotation(ctx, s.Server, peer.Hub{}, query)
		} else if link := s.Mesh.Link(s.Region, member.ID); link == nil || !link.Healthy() || link.Request(ctx, peerRotation, query, &hub) != nil {
			hub = wire.CAHub{Node: member.ID, Silent: true}
		}
		return hub
	})
	status.Phase = s.Keeper.Machine.Phase(query.Root)
	for known := range s.View().Identities("") {
		if visitor := strings.Contains(known.Name, "@"); known.Active() && !visitor && !s.Keeper.Machine.Moved(known.Name) {
			status.Behind = append(status.Behind, known.Name)
		}
	}
	return status, nil
}

func hubRotation(ctx context.Context, s *Server, _ peer.Hub, query wire.CAQuery) (wire.CAHub, error) {
	progress := s.Keeper.Progress(query.Root)
	if query.Prompt {
		s.promptRenewals(ctx, progress.Phase == wire.CAFinished)
		_ = s.Keeper.Record(ctx) // An identity that is not recorded counts as behind, which is the safe side.
	}
	return progress, nil
}

// promptRenewals asks every client to renew. Once the old root is refused,
// one that came in under it and cannot renew is seen off.
func (s *Server) promptRenewals(ctx context.Context, finished bool) {
	var prompting sync.WaitGroup
	for _, client := range s.connected() {
		prompting.Go(func() {
			if !client.renewsWhenAsked(ctx) && finished && s.Keys.Retiring(client.proof) {
				leaving, cancel := context.WithTimeout(ctx, promptTimeout)
				defer cancel()
				client.seeOff(leaving)
			}
		})
	}
	prompting.Wait()
}

func (s *session) renewsWhenAsked(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, promptTimeout)
	defer cancel()
	return !s.proof.Bearer && s.conn.Request(ctx, wire.MethodRenewNow, nil, nil) == nil
}
