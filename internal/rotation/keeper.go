package rotation

import (
	"context"
	"crypto/x509"
	"log/slog"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/internal/seal"
	"github.com/agent-reach/reach/transport/wire"
)

// Log writes to the region's [Machine].
type Log interface {
	Propose(ctx context.Context, command []byte) ([]byte, error)
}

// Config says whose keys are kept.
type Config struct {
	Keys *identity.Keyring
	// Public may be nil.
	Public  *identity.PublicCertificate
	Machine *Machine
	Log     Log
	// Resign signs the region's summary again.
	Resign func()
	Logger *slog.Logger
}

// Keeper keeps one hub's keys in step with its region and with the clock.
type Keeper struct {
	Config
	box *seal.Box

	installing sync.Mutex
	// installed is the plan as far as the keys folder has followed it, and problem is why no further.
	installed plan
	problem   error

	noting sync.Mutex
	// unrecorded holds the root of each identity that has moved, until the log has it.
	unrecorded map[string]string
}

// New returns a keeper that follows config.Machine, which must not be running yet.
func New(config Config) (*Keeper, error) {
	box, err := seal.New(config.Keys.Derive("authority keys"))
	if err != nil {
		return nil, err
	}
	k := &Keeper{Config: config, box: box, unrecorded: map[string]string{}}
	k.Machine.changed = k.follow
	k.Keys.OnIssue(k.noteIssued)
	return k, nil
}

// Advance takes the region to step's phase, unless it is there already.
func (k *Keeper) Advance(ctx context.Context, step wire.CAStep) error {
	if step.Phase < wire.CATrusting || step.Phase > wire.CAFinished {
		return wire.Refuse(wire.InvalidPayload, "there is no phase %d of a rotation", step.Phase)
	}
	succession, err := k.Keys.ParseSuccession([]byte(step.Root), []byte(step.Authority), []byte(step.AuthorityKey))
	if err != nil {
		return wire.Refuse(wire.InvalidPayload, "%v", err)
	}
	next := plan{Phase: step.Phase, To: pki.Fingerprint(succession.Root())}
	if k.Machine.Phase(next.To) == wire.CAUnchanged {
		old, err := k.Keys.Endorser(succession, step.Endorsement)
		if err != nil {
			return wire.Refuse(wire.PermissionDenied, "%v", err)
		}
		next.From, next.Root, next.Authority = pki.Fingerprint(old), step.Root, step.Authority
		next.SealedKey = k.box.Seal([]byte(step.AuthorityKey), next.To)
	}
	return k.propose(ctx, command{Advance: &next})
}

func (k *Keeper) propose(ctx context.Context, c command) error {
	c.Version = formatVersion
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	refusal, err := k.Log.Propose(ctx, data)
	if len(refusal) > 0 {
		return wire.Refuse(wire.Conflict, "%s", refusal)
	}
	return err
}

// Progress says how far this hub's keys folder has come in the rotation to a root.
func (k *Keeper) Progress(root string) wire.CAHub {
	k.installing.Lock()
	defer k.installing.Unlock()
	progress := wire.CAHub{Node: k.Keys.Self().Name}
	if k.installed.To == root {
		progress.Phase = k.installed.Phase
	}
	if k.problem != nil {
		progress.Problem = k.problem.Error()
	}
	return progress
}

// follow brings the keys folder up to the region's phase.
func (k *Keeper) follow() {
	k.installing.Lock()
	defer k.installing.Unlock()
	target := k.Machine.current()
	if k.installed.To != target.To {
		k.installed = plan{To: target.To}
	}
	err := k.install(target)
	if err != nil && k.problem == nil {
		k.Logger.Error("this hub cannot follow the rotation of the CA; will keep trying", "error", err)
	}
	k.problem = err
}

func (k *Keeper) install(target plan) error {
	if k.installed.Phase >= target.Phase {
		return nil
	}
	// The log is replayed at each start, and must not bring back what has been retired.
	if !slices.ContainsFunc(k.Keys.Roots(), func(root *x509.Certificate) bool { return pki.Fingerprint(root) == target.From }) {
		k.installed.Phase = target.Phase
		return nil
	}
	key, err := k.box.Open(target.SealedKey, target.To)
	if err != nil {
		return err
	}
	succession, err := k.Keys.ParseSuccession([]byte(target.Root), []byte(target.Authority), key)
	if err != nil {
		return err
	}
	steps := []func(*identity.Succession) error{k.Keys.TrustRoot, k.Keys.UseAuthority, k.Keys.ServeUnder, k.Keys.TrustOnly}
	for _, step := range steps[k.installed.Phase:target.Phase] {
		if err := step(succession); err != nil {
			return err
		}
		k.installed.Phase++
	}
	k.Logger.Info("the keys have followed the rotation of the CA", "phase", int(target.Phase), "root", target.To)
	return nil
}
