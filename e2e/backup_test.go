package e2e

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/localnet"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// regionAdmin runs commands as the admin of a region that the test may harm.
type regionAdmin struct {
	t      *testing.T
	f      *testbed.Federation
	region string
}

func (o regionAdmin) try(stdin string, args ...string) testbed.Output {
	return o.f.CLI(o.t.Context(), stdin, append(args, "--creds", o.f.AdminDir(o.region))...)
}

func (o regionAdmin) run(stdin string, args ...string) string {
	o.t.Helper()
	return succeed(o.t, o.try(stdin, args...))
}

func (o regionAdmin) define(service string) {
	o.t.Helper()
	o.run(fmt.Sprintf("{service: %s, capabilities: [{name: ping}]}", service), "registry", "register", "-f", "-")
}

func (o regionAdmin) restore(args ...string) (restored wire.Restored) {
	o.t.Helper()
	check(o.t, json.Unmarshal([]byte(o.run("", append([]string{"cluster", "restore", "--json"}, args...)...)), &restored))
	return restored
}

// agree waits until that many hubs vote and hold the same state.
func (o regionAdmin) agree(hubs int) {
	o.t.Helper()
	eventually(o.t, "the hubs to agree", func() bool {
		var status wire.ClusterStatus
		_ = json.Unmarshal([]byte(o.try("", "cluster", "status", "--json").Stdout), &status)
		return len(status.Hubs) == hubs && !slices.ContainsFunc(status.Hubs, func(h wire.HubStatus) bool {
			return !h.Voter || h.StateHash == "" || h.StateHash != status.Hubs[0].StateHash
		})
	})
}

func dataFolder(h *testbed.Hub) string { return filepath.Join(filepath.Dir(h.Config), "data") }

func loseDisks(t *testing.T, hubs ...*testbed.Hub) {
	t.Helper()
	for _, h := range hubs {
		check(t, h.Kill())
		check(t, os.RemoveAll(dataFolder(h)))
	}
}

func getsIn(t *testing.T, credsDir string, h *testbed.Hub) bool {
	t.Helper()
	err := localnet.Ask(t.Context(), credsDir, h.Hub, wire.MethodHello, nil, nil)
	if err != nil && !errors.Is(err, wire.Unauthenticated) {
		t.Fatal(err)
	}
	return err == nil
}

func wantNames(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// ledgerAgent provides a once operation that counts its runs, and returns the way to call it.
func ledgerAgent(t *testing.T, f *testbed.Federation, hub *testbed.Hub) (charge func(key string) int64) {
	var runs atomic.Int64
	operation := reach.RawFunc("charge", func(context.Context, reach.JSON) (reach.JSON, error) {
		return fmt.Append(nil, runs.Add(1)), nil
	}, reach.Once())
	provide(t, f, hub, reach.Definition{Service: "ledger", ACL: []string{"payer"}}, operation)
	payer := connect(t, f, issue(t, f, hub.Region, "payer", wire.Grants{}))
	return func(key string) (run int64) {
		t.Helper()
		check(t, testbed.Until(t.Context(), func(ctx context.Context) error {
			_, err := payer.Invoke(ctx, reach.Call{Service: "ledger", Operation: "charge", IdempotencyKey: key}, &run)
			return err
		}))
		return run
	}
}

func TestRestoreGoesBackButKeepsWhatMustNot(t *testing.T) {
	t.Parallel()
	f := private(t, testbed.Options{Regions: []string{"us"}})
	us, file := regionAdmin{t, f, "us"}, filepath.Join(t.TempDir(), "us.backup")
	charge := ledgerAgent(t, f, f.Hub("us-2"))
	leaver := issue(t, f, "us", "leaver", wire.Grants{})
	us.define("kept")
	// Text that does not compress makes a file of several parts.
	var bulk strings.Builder
	for range 40_000 {
		bulk.WriteString(rand.Text())
	}
	us.run(`{"service":"bulky","capabilities":[{"name":"ping","schema":{"const":"`+bulk.String()+`"}}]}`, "registry", "register", "-f", "-")
	us.run("hunter2-hunter2", "secret", "set", "key", "--service", "kept", "--host", "kept.test", "--from-file", "-")
	invitation := us.run("", "auth", "invite", "guest", "--json")
	charge("before")

	wantText(t, us.run("", "cluster", "backup", file), "keys", "audit log")
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 || info.Size() < 512<<10 {
		t.Fatal(info, err)
	}
	fail(t, us.try("", "cluster", "backup", "--out", file), "already exists", "--force")
	us.run("", "cluster", "backup", "-o", file, "--force")
	fail(t, f.CLI(t.Context(), "", "cluster", "backup", file+"2", "--creds", leaver), "needs the role admin")
	fail(t, f.CLI(t.Context(), "", "cluster", "restore", file, "--creds", leaver), "needs the role admin")

	us.run("", "registry", "deregister", "kept")
	us.run("", "secret", "delete", "key")
	us.define("later")
	us.run("policy late { match { service later } action { effect deny } }", "policy", "apply", "-f", "-", "--name", "late")
	us.run("", "auth", "revoke", "leaver")
	provide(t, f, f.Hub("us-3"), reach.Definition{Service: "newcomer", ACL: []string{"admin"}}, echo())
	issue(t, f, "us", "intruder", wire.Grants{Roles: []string{"admin"}})
	charge("after")

	wantNames(t, "a dry run's losses", us.restore("-f", file, "--dry-run").Services.Removed, "later", "newcomer")
	us.run("", "registry", "show", "later")
	restored := us.restore(file)
	wantNames(t, "services lost", restored.Services.Removed, "later", "newcomer")
	wantNames(t, "services back", restored.Services.Added, "kept")
	wantNames(t, "rules lost", restored.Rules.Removed, "late")
	wantNames(t, "secrets back", restored.Secrets.Added, "key")
	wantNames(t, "grants lost", restored.Grants.Removed, "intruder")
	wantNames(t, "issued since", restored.IssuedSince, "intruder", "newcomer")
	wantNames(t, "still revoked", restored.StillRevoked, "leaver")

	for _, h := range f.Hubs() {
		if getsIn(t, leaver, h) {
			t.Errorf("%s lets a revoked identity in", h.Node)
		}
	}
	var invite struct {
		Code string `json:"code"`
	}
	check(t, json.Unmarshal([]byte(invitation), &invite))
	fail(t, f.CLI(t.Context(), "", "auth", "join", invite.Code, "--out", filepath.Join(t.TempDir(), "guest")), "voided")
	eventually(t, "a connected agent to register again", func() bool { return us.try("", "call", "newcomer", "echo", "{}").Status == 0 })
	if before, after, fresh := charge("before"), charge("after"), charge("fresh"); before != 1 || after != 2 || fresh != 3 {
		t.Errorf("the keys were answered by runs %d, %d and %d", before, after, fresh)
	}
	wantText(t, us.run("", "audit", "export"), "cluster.backup", "cluster.restore")

	// One hub replays the restore from its log, and another gets it in a snapshot.
	check(t, f.Hub("us-2").Kill())
	check(t, f.Restart(t.Context(), f.Hub("us-2")))
	loseDisks(t, f.Hub("us-3"))
	check(t, f.Restart(t.Context(), f.Hub("us-3")))
	us.agree(3)
}

func TestRestoreAfterEveryDiskIsLost(t *testing.T) {
	t.Parallel()
	f := private(t, testbed.Options{Regions: []string{"us", "eu", "ap"}, HubsPerRegion: 1})
	us, eu, file := regionAdmin{t, f, "us"}, regionAdmin{t, f, "eu"}, filepath.Join(t.TempDir(), "us.backup")
	home := f.Hub("us-1")
	charge := ledgerAgent(t, f, home)
	euKnows, apKnows := issue(t, f, "us", "eu-knows", wire.Grants{}), issue(t, f, "us", "ap-knows", wire.Grants{})
	us.define("kept")
	charge("before")
	us.run("", "cluster", "backup", file)
	us.define("later")
	forgotten := issue(t, f, "us", "forgotten", wire.Grants{})
	us.run("", "auth", "revoke", "eu-knows")
	check(t, f.Hub("eu-1").Kill())
	us.run("", "auth", "revoke", "ap-knows")
	check(t, f.Hub("ap-1").Kill())
	loseDisks(t, home)
	check(t, f.Hub("eu-1").Start())
	check(t, f.Restart(t.Context(), home))

	restored := us.restore(file)
	wantNames(t, "asked", restored.Asked, "eu")
	wantNames(t, "still revoked", restored.StillRevoked, "eu-knows")
	if getsIn(t, euKnows, home) {
		t.Error("a revocation that eu knows was lost")
	}
	check(t, f.Restart(t.Context(), f.Hub("ap-1")))
	eventually(t, "ap's revocation to be fetched", func() bool { return !getsIn(t, apKnows, home) })
	eventually(t, "eu to take the summary", func() bool {
		listed := eu.run("", "federation", "status", "--json")
		return strings.Contains(listed, fmt.Sprint(restored.Epoch))
	})
	if run := charge("before"); run != 1 {
		t.Errorf("a key of the backup ran again, as run %d", run)
	}
	if !getsIn(t, forgotten, home) {
		t.Error("an identity issued after the backup is refused")
	}
	us.run("", "auth", "revoke", "forgotten")
	if getsIn(t, forgotten, home) {
		t.Error("an identity issued after the backup cannot be revoked")
	}
}

func TestRestoreRefusesABadFileUntouched(t *testing.T) {
	t.Parallel()
	f := private(t, testbed.Options{HubsPerRegion: 1})
	us := regionAdmin{t, f, "us"}
	foreign := regionAdmin{t, private(t, testbed.Options{Regions: []string{"us"}, HubsPerRegion: 1}), "us"}
	good := us.run("", "cluster", "backup", "-")
	us.define("later")
	flipped := []byte(good)
	flipped[len(flipped)-70] ^= 1
	for cause, file := range map[string]string{
		"not a backup":       "service: shipping\n",
		"truncated":          good[:len(good)-9],
		"checksum":           string(flipped),
		"newer":              strings.Replace(good, "reach-backup 1", "reach-backup 2", 1),
		"of region \"eu\"":   regionAdmin{t, f, "eu"}.run("", "cluster", "backup", "-"),
		"another federation": foreign.run("", "cluster", "backup", "-"),
	} {
		fail(t, us.try(file, "cluster", "restore", "-"), cause)
	}
	// A client other than the command does not check the file first.
	admin := connect(t, f, f.AdminDir("us"))
	check(t, admin.Request(t.Context(), wire.MethodRestorePart, wire.BackupPart{Name: "cut", Data: []byte(good[:len(good)-9])}, nil))
	if err := admin.Request(t.Context(), wire.MethodRestore, wire.RestoreRequest{Name: "cut"}, nil); !errors.Is(err, wire.InvalidPayload) {
		t.Fatal(err)
	}
	us.run("", "registry", "show", "later")
	wantText(t, us.run(good, "cluster", "restore", "-"), "Services lost: later", "fetched back from: eu")
}

func TestRecoverRevivesARegionAndFencesTheOldHubs(t *testing.T) {
	t.Parallel()
	f := private(t, testbed.Options{Regions: []string{"us"}, Binary: binary})
	us, survivor, lost := regionAdmin{t, f, "us"}, f.Hub("us-1"), []*testbed.Hub{f.Hub("us-2"), f.Hub("us-3")}
	recoverOn := func(h *testbed.Hub) testbed.Output {
		return f.CLI(t.Context(), "", "cluster", "recover", "--config", h.Config)
	}
	us.define("kept")
	us.run("", "auth", "invite", "guest")
	fail(t, recoverOn(survivor), "must be stopped")
	check(t, survivor.Kill())
	fail(t, recoverOn(survivor), "still has a quorum")
	check(t, lost[0].Kill())
	fail(t, recoverOn(survivor), "still has a quorum")
	check(t, lost[1].Kill())

	log := filepath.Join(dataFolder(survivor), "raft", "raft.db")
	before, err := os.ReadFile(log)
	check(t, err)
	wantText(t, succeed(t, recoverOn(survivor)), "may have been lost", "Invites voided: 1", "us-2, us-3")
	kept, _ := filepath.Glob(filepath.Join(dataFolder(survivor), "raft.before-recover-*", "raft.db"))
	if copied, err := os.ReadFile(strings.Join(kept, "")); err != nil || !bytes.Equal(copied, before) {
		t.Fatalf("the log as it was is not in %q: %v", kept, err)
	}
	check(t, f.Restart(t.Context(), survivor))
	us.define("later")
	fail(t, recoverOn(lost[0]), "recovered already")

	// Together, the old hubs are a majority of the old region.
	ended := make(chan testbed.Output)
	for _, h := range lost {
		go func() { ended <- f.CLI(t.Context(), "", "hub", "--config", h.Config) }()
	}
	for _, output := range []testbed.Output{<-ended, <-ended} {
		if fail(t, output, "empty its data folder"); strings.Contains(output.Stderr, "the hub is ready") {
			t.Errorf("an old hub served:\n%s", output.Stderr)
		}
	}

	loseDisks(t, lost...)
	check(t, f.Restart(t.Context(), lost...))
	us.agree(3)
	wantText(t, us.run("", "audit", "export"), "cluster.recover")
	check(t, survivor.Kill())
	check(t, lost[0].Kill())
	check(t, f.Restart(t.Context(), lost[0]))
	us.define("last")
	wantText(t, us.run("", "registry", "list"), "kept", "later", "last")
}

func TestRecoverFetchesItsOwnRevocationsBack(t *testing.T) {
	t.Parallel()
	f := private(t, testbed.Options{})
	us, survivor := regionAdmin{t, f, "us"}, f.Hub("us-1")
	leaver := issue(t, f, "us", "leaver", wire.Grants{})
	check(t, survivor.Kill())
	us.run("", "auth", "revoke", "leaver")
	loseDisks(t, f.Hub("us-2"), f.Hub("us-3"))
	succeed(t, f.CLI(t.Context(), "", "cluster", "recover", "--config", survivor.Config))
	check(t, f.Restart(t.Context(), survivor))
	eventually(t, "the revocation to be fetched", func() bool { return !getsIn(t, leaver, survivor) })
	provide(t, f, survivor, reach.Definition{Service: "revived", ACL: []string{"admin@eu"}}, echo())
	eventually(t, "eu to call the recovered region", func() bool {
		return regionAdmin{t, f, "eu"}.try("", "call", "revived", "echo", "{}").Status == 0
	})
}
