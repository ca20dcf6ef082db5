package e2e

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/internal/backup"
	"github.com/agent-reach/reach/internal/backup/archive"
	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/hubconfig"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/router/quota"
	"github.com/agent-reach/reach/router/stepup"
	"github.com/agent-reach/reach/transport/wire"
)

const formatsV1 = "testdata/formats/v1"

// stored is the folder of a region, as the first release left it.
type stored string

func unpackStored(t *testing.T) stored {
	file, err := os.Open(filepath.Join(formatsV1, "region.tar.gz"))
	check(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	check(t, err)
	dir := stored(t.TempDir())
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return dir
		}
		check(t, err)
		if header.Typeflag == tar.TypeReg {
			data, err := io.ReadAll(files)
			check(t, errors.Join(err, os.MkdirAll(filepath.Dir(dir.path(header.Name)), 0o700), os.WriteFile(dir.path(header.Name), data, 0o600)))
		}
	}
}

func (s stored) path(name string) string { return filepath.Join(string(s), name) }

func (s stored) read(t *testing.T, name string) string {
	data, err := os.ReadFile(s.path(name))
	check(t, err)
	return string(data)
}

// backThen runs test with the clock at the moment when the region was stored, so that nothing has expired.
func (s stored) backThen(t *testing.T, test func(*testing.T)) {
	made, err := time.Parse(time.RFC3339, strings.TrimSpace(s.read(t, "made")))
	check(t, err)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(made))
		test(t)
	})
}

// startAgain returns a stopped, empty hub with certificates of today, and the stored federation's id and region.key.
func (s stored) startAgain(t *testing.T) (*testbed.Federation, *testbed.Hub) {
	var old *identity.Federation
	var oldAuthority *identity.Authority
	s.backThen(t, func(t *testing.T) {
		var err error
		old, err = identity.LoadFederation(s.path("ca"))
		check(t, err)
		oldAuthority, err = old.LoadAuthority(s.path("ca/regions/us"))
		check(t, err)
	})
	today, _, err := old.Successor()
	check(t, err)
	authority, err := today.Succeed(oldAuthority)
	check(t, err)

	f := private(t, testbed.Options{Regions: []string{"us"}, HubsPerRegion: 1})
	hub := f.Hub("us-1")
	loseDisks(t, hub)
	keysDir := filepath.Join(filepath.Dir(hub.Config), "keys")
	check(t, errors.Join(os.RemoveAll(keysDir), os.RemoveAll(f.AdminDir("us"))))
	keys, err := today.HubFiles(authority, hub.Node, nil)
	check(t, err)
	_, err = keys.Create(keysDir)
	check(t, err)
	admin := creds.Bundle{RootsPEM: today.RootsPEM(), Hubs: []string{hub.API}}
	admin.KeyPEM, admin.CertPEM, admin.Token, err = authority.Enrol(identity.Principal{Region: "us", Name: "admin", Generation: 1})
	check(t, errors.Join(err, creds.Write(f.AdminDir("us"), admin)))
	return f, hub
}

func TestFormatsV1FilesOpen(t *testing.T) {
	t.Parallel()
	s := unpackStored(t)
	s.backThen(t, func(t *testing.T) {
		config, err := hubconfig.Load(s.path("us-1/hub.yaml"))
		if check(t, err); config.Node != "us-1" || len(config.Members) != 1 || len(config.Seeds) != 2 {
			t.Errorf("hub.yaml: %+v", config)
		}
		keys, err := identity.LoadKeyring(config.KeysDir)
		check(t, err)
		for name, dir := range map[string]string{"admin": "admin/us", "payer": "payer"} {
			credentials, err := creds.Load(s.path(dir))
			check(t, err)
			if session, err := keys.VerifyToken(credentials.Token(), time.Now()); err != nil || session.Name != name || len(credentials.Hubs()) == 0 {
				t.Errorf("%s: %+v, %v", dir, session.Principal, err)
			}
		}

		spent := s.read(t, "us-1/data/quota.json")
		ledger, err := quota.Open(quota.Config{Node: "us-1", Store: quota.File(s.path("us-1/data/quota.json")), Logger: slog.New(slog.DiscardHandler)})
		check(t, err)
		check(t, errors.Join(os.Remove(s.path("us-1/data/quota.json")), ledger.Close()))
		if again := s.read(t, "us-1/data/quota.json"); again != spent {
			t.Errorf("quota.json was %s, and is saved as %s", spent, again)
		}
		risk := stepup.NewRisk()
		check(t, risk.Load([]byte(s.read(t, "us-1/data/risk.json"))))
		history, err := risk.Save()
		check(t, err)
		wantText(t, string(history), `"payer"`)

		log, err := audit.Open(audit.Config{Dir: s.path("us-1/data/audit"), Hub: "us-1", Region: "us"})
		check(t, err)
		log.Write(&audit.Record{Action: "cluster.backup", Status: "ok"})
		check(t, log.Close())
		if report, err := audit.Verify(s.path("us-1/data/audit")); err != nil || len(report.Faults) > 0 || report.Records != storedRecords+1 {
			t.Errorf("audit: %+v, %v", report, err)
		}

		file, err := os.ReadFile(filepath.Join(formatsV1, "us.backup"))
		check(t, err)
		wantStoredState(t, file, keys)
	})
}

// storedRecords is the length of the stored audit log.
const storedRecords = 24

// wantStoredState looks in a backup for all that testdata/formats/make.sh writes, expired or not.
func wantStoredState(t *testing.T, file []byte, keys *identity.Keyring) {
	_, sections, err := archive.Unpack(file, backup.Key(keys))
	check(t, err)
	state, err := backup.Load("us", sections)
	check(t, err)
	view := state.Registry.View()
	billing := view.Service("billing")
	if len(billing.Versions) != 2 || len(billing.Shift) != 2 || billing.Versions[1].Endpoints[0].Owner != "billing" ||
		billing.Versions[0].Definition.Description != "账单 and refunds" || view.Service("tail") == nil {
		t.Errorf("services: %+v", billing)
	}
	var identities, rules []string
	for known := range view.Identities("") {
		identities = append(identities, fmt.Sprint(known.Name, " ", known.Status().State, " ", slices.Concat(known.Roles, known.Provide, known.Endpoints)))
	}
	wantNames(t, "identities", identities, "admin active [admin]", "billing active [agent 127.0.0.1]", "judge active [approver]",
		"leaver revoked []", "mallory@eu banned []", "partner@eu visitor [stock*]", "payer active [agent]")
	for _, set := range state.Rules.InForce() {
		rules = append(rules, fmt.Sprint(set.Name, " ", len(set.Rules)))
	}
	wantNames(t, "rule sets", rules, "billing 2", "tail 1")
	wantNames(t, "secrets", slices.Sorted(maps.Keys(state.Secrets.Sealed())), "billing-key", "tail-key")
	onceKeys, _ := state.Once.Size()
	if invites := slices.Collect(view.Invites()); len(invites) != 1 || onceKeys != 2 || state.Approvals.Size() != 1 || view.Generation("gone@eu") != 2 {
		t.Errorf("%d invites, %d once keys, %d approvals, generation %d", len(invites), onceKeys, state.Approvals.Size(), view.Generation("gone@eu"))
	}
	wantText(t, string(sections["approvals"]), `"judge@us"`)
	wantText(t, string(sections["rotation"]), fmt.Sprintf(`"phase":%d`, wire.CAFinished))
}

// callStoredService moves the stored service to a new endpoint, and returns the way to call it as the stored payer.
func callStoredService(t *testing.T, f *testbed.Federation) (charge func(key string) string) {
	tool := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer fixture-secret" {
			http.Error(w, "the secret was not read", http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, `{"receipt":"new"}`)
	}))
	t.Cleanup(tool.Close)
	us := regionAdmin{t, f, "us"}
	us.run("", "registry", "deregister", "billing")
	us.run(fmt.Sprintf(`{service: billing, transport: {type: http, base_url: %q}, auth: {mode: bearer, secret_id: billing-key},
  capabilities: [{name: charge, once: true}]}`, tool.URL), "registry", "register", "-f", "-")
	payer := issue(t, f, "us", "payer", wire.Grants{})
	return func(key string) string {
		return succeed(t, f.CLI(t.Context(), "", "call", "billing", "charge", `{"eur":1}`, "--idempotency-key", key, "--creds", payer))
	}
}

func TestFormatsV1DataFolderStartsAHub(t *testing.T) {
	t.Parallel()
	s := unpackStored(t)
	f, hub := s.startAgain(t)
	// The hub dials the gossip peers that it remembers, so they become a port of this test's.
	peer, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer peer.Close()
	const peers = "us-1/data/gossip/peers.json"
	check(t, os.WriteFile(s.path(peers), []byte(regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAllString(s.read(t, peers), peer.Addr().String())), 0o600))
	check(t, os.CopyFS(dataFolder(hub), os.DirFS(s.path("us-1/data"))))
	check(t, hub.Start())
	check(t, peer.(*net.TCPListener).SetDeadline(time.Now().Add(patience)))
	dialled, err := peer.Accept()
	check(t, err)
	check(t, errors.Join(dialled.Close(), peer.Close()))

	var taken testbed.Output
	check(t, testbed.Until(t.Context(), func(context.Context) error {
		if taken = (regionAdmin{t, f, "us"}).try("", "cluster", "backup", "-"); taken.Status != 0 {
			return errors.New(taken.Stderr)
		}
		return nil
	}))
	keys, err := identity.LoadKeyring(filepath.Join(filepath.Dir(hub.Config), "keys"))
	check(t, err)
	wantStoredState(t, []byte(taken.Stdout), keys)
	charge := callStoredService(t, f)
	wantText(t, charge("in-snapshot"), "12345678901234567890")
	wantText(t, charge("in-log"), "12345678901234567890")
	wantText(t, charge("fresh"), `"new"`)
}

func TestFormatsV1BackupRestores(t *testing.T) {
	t.Parallel()
	f, hub := unpackStored(t).startAgain(t)
	check(t, f.Restart(t.Context(), hub))
	restored := regionAdmin{t, f, "us"}.restore(filepath.Join(formatsV1, "us.backup"))
	wantNames(t, "services", restored.Services.Added, "billing", "tail")
	wantNames(t, "grants", restored.Grants.Added, "billing", "judge", "partner@eu")
	if restored.Voided != (wire.Voided{Invites: 1, Approvals: 1}) {
		t.Errorf("voided: %+v", restored.Voided)
	}
	wantText(t, callStoredService(t, f)("fresh"), `"new"`)

	file := regionAdmin{t, f, "us"}.run("", "cluster", "backup", "-")
	keys, err := identity.LoadKeyring(filepath.Join(filepath.Dir(hub.Config), "keys"))
	check(t, err)
	_, sections, err := archive.Unpack([]byte(file), backup.Key(keys))
	check(t, err)
	wantText(t, string(sections["approvals"]), `"entries":{}`, `"judge@us"`)
}
