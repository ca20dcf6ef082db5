package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agent-reach/reach/transport/wire"
)

// Action is what a plan does about one thing.
type Action string

// Leave is for what the region has and the files do not, and which stays.
const (
	Create    Action = "create"
	Change    Action = "change"
	Remove    Action = "remove"
	Unchanged Action = "unchanged"
	Leave     Action = "leave"
)

// The kinds of [Item].
const (
	kindService  = "service"
	kindEndpoint = "endpoint"
	kindRules    = "rules"
	kindGrants   = "grants"
	kindShift    = "shift"
)

// Item is one line of a plan.
type Item struct {
	Action Action `json:"action"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Detail string `json:"detail,omitempty"`
}

// phase orders the writes: what takes away comes before what gives, and what
// serves calls arrives before what it replaces leaves.
type phase int

const (
	withdrawGrants phase = iota
	raiseGuard
	removeServices
	holdTraffic
	changeGated // definitions with an acl, which newer rules may rely on
	putRules
	removeRules
	putServices
	putShifts
	removeInstances
	lowerGuard
	giveGrants
)

type write func(ctx context.Context, hub wire.Requester) error

type step struct {
	phase phase
	what  string
	write write
}

// Plan is the difference between files and a region.
type Plan struct {
	Region string `json:"region"`
	Items  []Item `json:"items"`
	steps  []step
}

type planner struct {
	Plan
	files  *Files
	live   *region
	prune  bool
	faults []error
	// outcome is the services as they will be.
	outcome map[string][]wire.VersionState
}

// Plan compares the files with the hub's region, and writes nothing. With
// prune, what an operator wrote and the files lack is to be removed.
func (f *Files) Plan(ctx context.Context, hub wire.Requester, prune bool) (*Plan, error) {
	if f.empty() {
		return nil, errors.New("the files hold no definition, rules, grants or shifts, so nothing is applied or pruned; check the path")
	}
	live, err := fetch(ctx, hub)
	if err != nil {
		return nil, err
	}
	p := &planner{Plan: Plan{Region: live.Region}, files: f, live: live, prune: prune, outcome: map[string][]wire.VersionState{}}
	p.planServices()
	p.planShifts()
	if err := p.planRules(ctx, hub); err != nil {
		return nil, err
	}
	if err := p.planGrants(ctx, hub); err != nil {
		return nil, err
	}
	if len(p.faults) > 0 {
		return nil, errors.Join(p.faults...)
	}
	slices.SortStableFunc(p.steps, func(a, b step) int { return cmp.Compare(a.phase, b.phase) })
	return &p.Plan, nil
}

// list adds a line to the plan, and returns what a failure calls it.
func (p *planner) list(action Action, kind, name, detail string) (what string) {
	p.Items = append(p.Items, Item{action, kind, name, detail})
	return fmt.Sprint(action, " ", kind, " ", name)
}

func (p *planner) do(when phase, what string, w write) {
	p.steps = append(p.steps, step{when, what, w})
}

// absent plans for something that only the region has.
func (p *planner) absent(kind, name, detail string, when phase, remove write) {
	if p.prune {
		p.do(when, p.list(Remove, kind, name, detail), remove)
	} else {
		p.list(Leave, kind, name, "not in the files")
	}
}

func request(method string, params any) write {
	return func(ctx context.Context, hub wire.Requester) error { return hub.Request(ctx, method, params, nil) }
}

// removal is a request whose object may have gone by itself.
func removal(method string, params any) write {
	return func(ctx context.Context, hub wire.Requester) error {
		if err := hub.Request(ctx, method, params, nil); !errors.Is(err, wire.ServiceNotFound) {
			return err
		}
		return nil
	}
}

// Count is the number of items with that action.
func (p *Plan) Count(action Action) (n int) {
	for _, item := range p.Items {
		if item.Action == action {
			n++
		}
	}
	return n
}

// Changes is the number of items that are created, changed or removed.
func (p *Plan) Changes() int { return p.Count(Create) + p.Count(Change) + p.Count(Remove) }

// Run makes the changes, and stops at the first that fails.
func (p *Plan) Run(ctx context.Context, hub wire.Requester) error {
	for done, s := range p.steps {
		if err := s.write(ctx, hub); err != nil {
			return fmt.Errorf("stopped after %d of %d writes, and applying again finishes the rest: %s: %w", done, len(p.steps), s.what, err)
		}
	}
	return nil
}
