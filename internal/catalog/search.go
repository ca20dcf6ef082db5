package catalog

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/registry/search"
	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/wire"
)

// hitBytes is how much of descriptions and schemas one answer carries, so that it fits in a message.
const hitBytes = 512 << 10

// Finder ranks the region's capabilities.
type Finder interface {
	Search(ctx context.Context, query search.Query) ([]search.Match, error)
}

// audience is all that decides what a viewer sees of a definition.
type audience struct {
	name, region  string
	abroad, admin bool
	identity      *registry.Identity
	policy        *policy.Policy
}

// Search returns this region's best hits for a query that has been checked.
func (c *Catalog) Search(ctx context.Context, finder Finder, v Viewer, query wire.SearchQuery) ([]wire.SearchHit, error) {
	sees := c.sight(v)
	matches, err := finder.Search(ctx, search.Query{
		Text: query.Query, Limit: query.Limit, Visible: sees,
		Audience: audience{v.Caller.Name, v.Caller.Region, v.Abroad, v.Admin, c.identity(v.Caller), c.Router.Policy()},
	})
	var hits []wire.SearchHit
	for _, match := range matches {
		if hit, ok := c.hit(match, sees); ok {
			if !query.Schemas {
				hit.Schema, hit.OutputSchema = nil, nil
			}
			hits = append(hits, hit)
		}
	}
	return BestHits(hits, query.Limit), err
}

// hit describes the newest visible version that is online, or else the newest.
func (c *Catalog) hit(match search.Match, sees sight) (hit wire.SearchHit, found bool) {
	for _, version := range slices.Backward(match.Service.Versions) {
		d := version.Definition
		i := slices.IndexFunc(d.Capabilities, func(op wire.Capability) bool { return strings.EqualFold(op.Name, match.Operation) })
		if i < 0 || !sees(match.Service, d, &d.Capabilities[i]) {
			continue
		}
		if op, online := &d.Capabilities[i], c.entry(d, nil).Online > 0; !found || online && !hit.Online {
			found, hit = true, wire.SearchHit{
				Service: d.Service, Operation: op.Name, SharedID: op.SharedID, Version: d.Version, Region: c.Region,
				Description: cmp.Or(op.Description, d.Description), Score: math.Ceil(float64(match.Score)*1e4) / 1e4,
				Online: online, Schema: op.Schema, OutputSchema: op.OutputSchema,
			}
		}
	}
	return hit, found
}

// BestHits merges hits into the best limit of them. Among equals, those online
// come first, and then the order stays. Text that would make the answer too large is left out.
func BestHits(hits []wire.SearchHit, limit int) []wire.SearchHit {
	slices.SortStableFunc(hits, func(a, b wire.SearchHit) int {
		switch {
		case a.Score != b.Score || a.Online == b.Online:
			return cmp.Compare(b.Score, a.Score)
		case a.Online:
			return -1
		default:
			return 1
		}
	})
	hits = hits[:min(limit, len(hits))]
	room := hitBytes
	for i := range hits {
		hit := &hits[i]
		if len(hit.Description)+len(hit.Schema)+len(hit.OutputSchema) > room {
			hit.Schema, hit.OutputSchema = nil, nil
		}
		if len(hit.Description) > room {
			hit.Description = ""
		}
		room -= len(hit.Description) + len(hit.Schema) + len(hit.OutputSchema)
	}
	return hits
}
