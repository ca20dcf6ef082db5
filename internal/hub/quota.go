package hub

import (
	"context"
	"fmt"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router/quota"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

func (h *Hub) startQuota() (err error) {
	p, path := &h.parts, h.dataPath("quota.json")
	p.Quota, err = quota.Open(quota.Config{
		Node: p.Node, Siblings: quotaLinks{p.Mesh, p.Region}, Store: quota.File(path), Logger: p.Logger,
		Estate: func(node string) quota.Store { return quota.File(h.dataPath("quota." + node + ".json")) },
	})
	if err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	h.closing("quota", p.Quota.Close)
	h.duties = append(h.duties, p.Quota.Reclaim)
	h.store.Observe(func(change registry.Change) {
		if change.HubsChanged() {
			var nodes []string
			for hub := range change.After.Hubs() {
				nodes = append(nodes, hub.Node)
			}
			p.Quota.SetHubs(nodes)
		}
	})
	return nil
}

// quotaLinks carries a ledger's requests to the region's other hubs.
type quotaLinks struct {
	mesh   *peer.Mesh
	region string
}

func (q quotaLinks) Ask(ctx context.Context, node string, ask quota.Ask) (answer quota.Answer, err error) {
	err = q.request(ctx, node, quota.Method, ask, &answer)
	return answer, err
}

func (q quotaLinks) AskHeir(ctx context.Context, node string, errand quota.Errand) (report quota.Report, err error) {
	err = q.request(ctx, node, quota.HeirMethod, errand, &report)
	return report, err
}

// request does not keep a call waiting for a hub that has stopped answering pings.
func (q quotaLinks) request(ctx context.Context, node, method string, params, result any) error {
	link := q.mesh.Link(q.region, node)
	if link == nil || !link.Healthy() {
		return wire.Unreachable("hub %s is out of reach", node)
	}
	return link.Request(ctx, method, params, result)
}
