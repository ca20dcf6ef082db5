package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/agent-reach/reach/internal/fanout"
)

// Feature names a command or state machine that came after the first release.
// A member that meets one it does not know halts, so whoever writes one calls
// [Node.Require] first. A new state machine must also write an empty snapshot
// until its first command. The names are sent.
type Feature string

// The features that this release understands.
const (
	FeatureRestore       Feature = "cluster restore"
	FeatureRegionRemoval Feature = "federation remove"
)

func knownFeatures() []Feature { return []Feature{FeatureRestore, FeatureRegionRemoval} }

// ErrNotUnderstood means that a member does not know a [Feature], or could not be asked.
var ErrNotUnderstood = errors.New("every hub of the region must understand it first")

// Require returns nil if every member, with or without a vote, says that it
// understands feature. One that is down may come back as any release, so it counts against.
func (n *Node) Require(ctx context.Context, feature Feature) error {
	obstacles := fanout.Map(n.servers(), func(s raft.Server) error { return n.understands(ctx, string(s.ID), feature) })
	if obstacle := cmp.Or(obstacles...); obstacle != nil {
		return fmt.Errorf("%s is refused, as %w: %w", feature, ErrNotUnderstood, obstacle)
	}
	return nil
}

func (n *Node) understands(ctx context.Context, id string, feature Feature) error {
	if id == n.cfg.ID {
		return nil
	}
	switch rep := n.askMember(ctx, id, request{Op: opProbe}); {
	case rep.State != done:
		return fmt.Errorf("hub %s does not answer; start it, or remove it with `reach cluster remove %[1]s`", id)
	case !slices.Contains(rep.Features, feature):
		return fmt.Errorf("hub %s runs an older release; upgrade it", id)
	default:
		return nil
	}
}
