// Package rotate leads every region of a federation through a rotation of its
// CA. The regions hold the progress, so a run that is cut short can be repeated.
package rotate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/internal/provision"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	// patience is how long a hub may take to catch up before the run gives up.
	patience  = 3 * time.Second
	pollPause = 50 * time.Millisecond
)

// Admin is an admin's connection to a hub of one region.
type Admin interface {
	Request(ctx context.Context, method string, params, result any) error
}

// Outcome is where a run has left the federation.
type Outcome struct {
	// Root is the new root's fingerprint.
	Root     string   `json:"root"`
	Finished bool     `json:"finished"`
	Regions  []string `json:"regions"`
	// SilentHubs did not answer. They catch up when they return.
	SilentHubs []string `json:"silent_hubs"`
	// Behind are the identities that the finish locks out.
	Behind []string `json:"behind"`
}

// Run is one run of a rotation.
type Run struct {
	keys   *provision.Rotation
	admins map[string]Admin
	root   string
}

// New prepares a run, given an admin for each of the rotation's regions.
func New(keys *provision.Rotation, admins map[string]Admin) (*Run, error) {
	roots, err := pki.ParseCertificates(keys.Next.RootsPEM())
	if err != nil {
		return nil, err
	}
	return &Run{keys: keys, admins: admins, root: pki.Fingerprint(roots[0])}, nil
}

// Begin has every region trust both roots and issue under the new one.
//
// A hub that is down does not hold it up: hubs keep their old certificates, so
// that one can rejoin, and it takes no client before it has caught up.
func (r *Run) Begin(ctx context.Context) (Outcome, error) {
	if _, err := r.survey(ctx, wire.CAUnchanged, false); err != nil {
		return Outcome{}, err
	}
	for _, phase := range []wire.CAPhase{wire.CATrusting, wire.CAIssuing} {
		if err := r.advance(ctx, phase, false); err != nil {
			return Outcome{}, err
		}
	}
	s, err := r.survey(ctx, wire.CAIssuing, true)
	return s.Outcome, err
}

// Finish retires the old root. Without force, it refuses to lock an identity out.
func (r *Run) Finish(ctx context.Context, force bool) (Outcome, error) {
	if err := r.await(ctx, wire.CAIssuing, true); err != nil {
		return Outcome{}, err
	}
	s, err := r.survey(ctx, wire.CAIssuing, true)
	if err != nil {
		return Outcome{}, err
	}
	if len(s.Behind) > 0 && !force && s.furthest < wire.CAServing {
		return Outcome{}, fmt.Errorf("finishing now would lock out %s; let each connect once, issue anew those that are bearers or have a read-only folder, or pass --force",
			strings.Join(s.Behind, ", "))
	}
	for _, phase := range []wire.CAPhase{wire.CAServing, wire.CAFinished} {
		if err := r.advance(ctx, phase, true); err != nil {
			return Outcome{}, err
		}
	}
	if _, err := r.survey(ctx, wire.CAFinished, true); err != nil {
		return Outcome{}, err
	}
	s.Finished = true
	return s.Outcome, r.keys.Complete()
}

func (r *Run) advance(ctx context.Context, phase wire.CAPhase, everyHub bool) error {
	for _, region := range r.keys.Regions {
		cert, key := r.keys.Authorities[region].PEM()
		step := wire.CAStep{
			Phase: phase, Root: string(r.keys.Next.RootsPEM()), Endorsement: r.keys.Endorsement, Authority: string(cert), AuthorityKey: string(key),
		}
		if err := r.admins[region].Request(ctx, wire.MethodCAAdvance, step, nil); err != nil {
			return fmt.Errorf("region %s did not take the next step, so run this again later: %w", region, err)
		}
	}
	return r.await(ctx, phase, everyHub)
}

// await returns once the hubs that answer, or every hub, have reached phase.
func (r *Run) await(ctx context.Context, phase wire.CAPhase, everyHub bool) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(pollPause) {
		s, err := r.survey(ctx, phase, false)
		if err != nil {
			return err
		}
		if everyHub {
			for _, node := range s.SilentHubs {
				s.lagging = append(s.lagging, "hub "+node+" does not answer (start it, or remove it with `reach cluster remove`)")
			}
		}
		if len(s.lagging) == 0 {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the rotation cannot go on: %s; calls are not affected, so put that right and run this again", strings.Join(s.lagging, "; "))
		}
	}
}

type survey struct {
	Outcome
	furthest wire.CAPhase
	// lagging says who has not reached the phase that was asked about.
	lagging []string
}

func (r *Run) survey(ctx context.Context, phase wire.CAPhase, prompt bool) (survey, error) {
	s := survey{Outcome: Outcome{Root: r.root, Regions: r.keys.Regions}}
	for _, region := range r.keys.Regions {
		var status wire.CAStatus
		if err := r.admins[region].Request(ctx, wire.MethodCAStatus, wire.CAQuery{Root: r.root, Prompt: prompt}, &status); err != nil {
			return s, fmt.Errorf("region %s: %w", region, err)
		}
		for _, other := range status.Regions {
			if !slices.Contains(r.keys.Regions, other) {
				return s, fmt.Errorf("region %s is not in this folder and would be cut off; use the folder in which it was added", other)
			}
		}
		s.add(region, status, phase)
	}
	return s, nil
}

func (s *survey) add(region string, status wire.CAStatus, phase wire.CAPhase) {
	s.furthest = max(s.furthest, status.Phase)
	for _, name := range status.Behind {
		s.Behind = append(s.Behind, name+"@"+region)
	}
	if status.Phase < phase {
		s.lagging = append(s.lagging, "region "+region+" has not caught up (`reach ca rotate` comes before --finish)")
		return
	}
	for _, hub := range status.Hubs {
		switch {
		case hub.Silent:
			s.SilentHubs = append(s.SilentHubs, hub.Node)
		case hub.Problem != "":
			s.lagging = append(s.lagging, "hub "+hub.Node+": "+hub.Problem)
		case hub.Phase < phase:
			s.lagging = append(s.lagging, "hub "+hub.Node+" has not caught up")
		}
	}
}
