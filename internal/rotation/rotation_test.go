package rotation_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/internal/rotation"
	"github.com/agent-reach/reach/transport/wire"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// era is a root with the authority of us under it.
type era struct {
	federation  *identity.Federation
	authority   *identity.Authority
	endorsement []byte
}

func firstEra() era {
	federation := must(identity.NewFederation())
	return era{federation: federation, authority: must(federation.NewAuthority("us"))}
}

func (e era) next() era {
	federation, endorsement, err := e.federation.Successor()
	return era{federation, must(must(federation, err).Succeed(e.authority)), endorsement}
}

func (e era) step(phase wire.CAPhase) wire.CAStep {
	cert, key := e.authority.PEM()
	return wire.CAStep{Phase: phase, Root: string(e.federation.RootsPEM()), Endorsement: e.endorsement, Authority: string(cert), AuthorityKey: string(key)}
}

func (e era) root() string {
	return pki.Fingerprint(must(pki.ParseCertificates(e.federation.RootsPEM()))[0])
}

func (e era) keysDir(t *testing.T) string {
	dir := t.TempDir()
	must(must(e.federation.HubFiles(e.authority, "us-1", []string{"hub.example"})).Create(dir))
	return dir
}

// hub is a keeper whose log is a slice.
type hub struct {
	*rotation.Keeper
	log [][]byte
}

func start(dir string, log [][]byte) *hub {
	h := &hub{}
	h.Keeper = must(rotation.New(rotation.Config{
		Keys: must(identity.LoadKeyring(dir)), Machine: &rotation.Machine{}, Log: h, Logger: slog.New(slog.DiscardHandler),
	}))
	for _, command := range log {
		must(h.Propose(context.Background(), command))
	}
	return h
}

func (h *hub) Propose(_ context.Context, command []byte) ([]byte, error) {
	h.log = append(h.log, command)
	return h.Machine.Apply(uint64(len(h.log)), command)
}

func (h *hub) reach(t *testing.T, e era, last wire.CAPhase) {
	t.Helper()
	for phase := wire.CATrusting; phase <= last; phase++ {
		if err := h.Advance(t.Context(), e.step(phase)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestKeysFollowTwoRotationsThroughAnyRestarts(t *testing.T) {
	eras := []era{firstEra()}
	eras = append(eras, eras[0].next())
	eras = append(eras, eras[1].next())
	rapid.Check(t, func(rt *rapid.T) {
		dir := eras[0].keysDir(t)
		h := start(dir, nil)
		secret := h.Keys.Derive("test")
		for i := range rapid.IntRange(1, 8).Draw(rt, "steps") {
			e, phase := eras[1+i/4], wire.CAPhase(1+i%4)
			if err := h.Advance(t.Context(), e.step(phase)); err != nil {
				rt.Fatal(err)
			}
			switch rapid.IntRange(0, 5).Draw(rt, "restart") {
			case 0:
				h = start(dir, h.log)
			case 1:
				var snapshot bytes.Buffer
				restored := start(dir, nil)
				must(0, errors.Join(h.Machine.Snapshot()(&snapshot), restored.Machine.Restore(&snapshot)))
				restored.log, h = h.log, restored
			}
			cert, _ := e.authority.PEM()
			authority := must(pki.ParseCertificates(cert))[0]
			if h.Progress(e.root()).Phase != phase || (len(h.Keys.Roots()) == 1) != (phase == wire.CAFinished) ||
				h.Keys.Authority().Equal(authority) != (phase >= wire.CAIssuing) ||
				(h.Keys.Certificate().CheckSignatureFrom(authority) == nil) != (phase >= wire.CAServing) ||
				!bytes.Equal(h.Keys.Derive("test"), secret) {
				rt.Fatalf("the keys are not those of phase %d: %+v", phase, h.Progress(e.root()))
			}
		}
	})
}

func TestStepsOutOfOrderAreRefused(t *testing.T) {
	first := firstEra()
	h, next := start(first.keysDir(t), nil), first.next()
	unendorsed := first.next()
	unendorsed.endorsement = next.endorsement
	refused := func(step wire.CAStep, reason wire.Reason) {
		t.Helper()
		if err := h.Advance(t.Context(), step); !errors.Is(err, reason) {
			t.Errorf("got %v, want %s", err, reason)
		}
	}
	refused(unendorsed.step(wire.CATrusting), wire.PermissionDenied)
	refused(firstEra().next().step(wire.CATrusting), wire.InvalidPayload)
	refused(next.step(wire.CAIssuing), wire.Conflict)
	h.reach(t, next, wire.CATrusting)
	refused(next.step(wire.CAFinished), wire.Conflict)
	refused(first.next().step(wire.CATrusting), wire.Conflict)
	if _, err := h.Machine.Apply(9, []byte(`{"version":2}`)); err == nil {
		t.Error("a command of a later release was applied")
	}
}

func TestOnlyAStoredRenewalCountsAsMoved(t *testing.T) {
	first := firstEra()
	h, agent := start(first.keysDir(t), nil), identity.Principal{Region: "us", Name: "a", Generation: 1}
	_, chainPEM, _, err := first.authority.Enrol(agent)
	chain := must(pki.ParseCertificates(must(chainPEM, err)))
	h.reach(t, first.next(), wire.CAIssuing)
	for _, kept := range []bool{false, true} {
		renewal := must(h.Keys.Renew(agent, chain, kept))
		must(0, h.Record(t.Context()))
		if len(renewal.ChainPEM) == 0 || h.Machine.Moved("a") != kept {
			t.Errorf("kept is %t: moved is %t, with a chain of %d bytes", kept, h.Machine.Moved("a"), len(renewal.ChainPEM))
		}
	}
}

func TestAFolderThatCannotBeWrittenHoldsTheRotationBack(t *testing.T) {
	first := firstEra()
	dir, next := first.keysDir(t), first.next()
	h, away := start(dir, nil), filepath.Join(t.TempDir(), "keys")
	must(0, os.Rename(dir, away))
	h.reach(t, next, wire.CATrusting)
	if progress := h.Progress(next.root()); progress.Phase != wire.CAUnchanged || progress.Problem == "" {
		t.Errorf("got %+v", progress)
	}
	must(0, os.Rename(away, dir))
	h.reach(t, next, wire.CATrusting)
	if progress := h.Progress(next.root()); progress.Phase != wire.CATrusting || progress.Problem != "" {
		t.Errorf("got %+v", progress)
	}
}

func TestHubRenewsItsCertificateAtHalfLife(t *testing.T) {
	first := firstEra()
	dir := first.keysDir(t)
	h, later := start(dir, nil), time.Now().Add(200*24*time.Hour)
	old := h.Keys.Certificate()
	if must(h.Keys.RenewSelf(time.Now())) || !must(h.Keys.RenewSelf(later)) {
		t.Fatal("renewed too early, or not at all")
	}
	saved := must(identity.LoadKeyring(dir)).Certificate()
	if saved.Equal(old) || !saved.Equal(h.Keys.Certificate()) || saved.VerifyHostname("hub.example") != nil {
		t.Error("the renewed certificate is not the saved one, or has lost a name")
	}
	if h.reach(t, first.next(), wire.CAIssuing); must(h.Keys.RenewSelf(later)) {
		t.Error("renewed under a root that some clients do not know yet")
	}
}
