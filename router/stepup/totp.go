package stepup

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/pquerna/otp/hotp"
	"github.com/pquerna/otp/totp"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	stepSeconds = 30
	// From the freeGuesses-th wrong code in a row, each locks its approver out
	// for twice as long as the one before, up to maxDoublings times.
	freeGuesses  = 5
	firstLockout = time.Minute
	maxDoublings = 6
)

// factor is an approver's TOTP secret, and what has been tried against it.
type factor struct {
	// Serial tells this secret from the one that replaces it.
	Serial     string `json:"serial"`
	Generation uint64 `json:"generation"`
	Sealed     []byte `json:"sealed"`
	// LastStep is that of the latest code accepted. No code up to it works again.
	LastStep    uint64    `json:"last_step"`
	Wrong       int       `json:"wrong"`
	LockedUntil time.Time `json:"locked_until,omitzero"`
}

func (f *factor) locked(now time.Time) *wire.Error {
	if wait := f.LockedUntil.Sub(now); wait > 0 {
		return retryAfter(wait, "too many wrong TOTP codes; try again in %s", wait.Round(time.Second))
	}
	return nil
}

// enrol gives an approver a secret, in place of any other.
type enrol struct {
	Approver string `json:"approver"`
	Factor   factor `json:"factor"`
}

func (e *enrol) apply(l *Ledger, _ time.Time) (*entry, *wire.Error) {
	l.state.Factors[e.Approver] = e.Factor
	return nil, nil
}

// Enrol makes a new TOTP secret for one generation of an identity.
func (a *Approvals) Enrol(ctx context.Context, approver *wire.Caller) (wire.TOTPSecret, error) {
	key, err := totp.Generate(totp.GenerateOpts{Issuer: "Agent-Reach " + a.region, AccountName: approver.String(), Period: stepSeconds})
	if err != nil {
		return wire.TOTPSecret{}, err
	}
	f := factor{Serial: rand.Text(), Generation: approver.Generation, Sealed: a.box.Seal([]byte(key.Secret()), secretBinding(approver))}
	if _, failure := a.propose(ctx, command{Enrol: &enrol{Approver: approver.String(), Factor: f}}); failure != nil {
		return wire.TOTPSecret{}, failure
	}
	return wire.TOTPSecret{Name: approver.String(), URI: key.URL(), Secret: key.Secret()}, nil
}

func secretBinding(approver *wire.Caller) string {
	return fmt.Sprintf("totp %s %d", approver, approver.Generation)
}

// guess is what a hub made of a code. The approver learns it only through the
// ledger, so that guesses sent at once, or to several hubs, are all counted.
type guess struct {
	Serial string `json:"serial"`
	// Step is the time step whose code was given, or zero if it was wrong.
	Step uint64 `json:"step"`
}

func (a *Approvals) weigh(approver *wire.Caller, code string) (*guess, error) {
	now := time.Now()
	f, enrolled := a.ledger.factor(approver.String())
	if !enrolled || f.Generation != approver.Generation {
		return nil, wire.Refuse(wire.PermissionDenied, "%s has no TOTP secret; ask an admin of region %s to run `reach auth totp %s`",
			approver, a.region, approver.NameIn(a.region))
	}
	if refusal := f.locked(now); refusal != nil {
		return nil, refusal
	}
	secret, err := a.box.Open(f.Sealed, secretBinding(approver))
	if err != nil {
		return nil, wire.Refuse(wire.PermissionDenied, "the TOTP secret of %s: %v with `reach auth totp`", approver, err)
	}
	code = strings.ReplaceAll(code, " ", "") // Apps show codes in two groups.
	g, current := &guess{Serial: f.Serial}, uint64(now.Unix()/stepSeconds)
	for step := current - 1; step <= current+1; step++ {
		if hotp.Validate(code, step, string(secret)) {
			g.Step = step
		}
	}
	return g, nil
}

func (l *Ledger) factor(approver string) (factor, bool) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	f, enrolled := l.state.Factors[approver]
	return f, enrolled
}

// judge uses up a right guess, and counts a wrong one.
func (l *Ledger) judge(approver string, g *guess, now time.Time) (refusal *wire.Error) {
	f, enrolled := l.state.Factors[approver]
	if !enrolled || f.Serial != g.Serial {
		return wire.Refuse(wire.Conflict, "the TOTP secret of %s has just been replaced; give a code from the new one", approver)
	}
	if refusal := f.locked(now); refusal != nil {
		return refusal
	}
	switch {
	case g.Step == 0:
		if f.Wrong++; f.Wrong >= freeGuesses {
			f.LockedUntil = now.Add(firstLockout << min(f.Wrong-freeGuesses, maxDoublings))
		}
		refusal = wire.Refuse(wire.PermissionDenied, "the TOTP code is wrong; check the device's clock and give its current code")
	case g.Step <= f.LastStep:
		refusal = wire.Refuse(wire.PermissionDenied, "that TOTP code, or a later one, has been used; wait for the next")
	default:
		f.LastStep, f.Wrong = g.Step, 0
	}
	l.state.Factors[approver] = f
	return refusal
}
