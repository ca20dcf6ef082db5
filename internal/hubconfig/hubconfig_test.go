package hubconfig_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/agent-reach/reach/internal/hubconfig"
	"github.com/agent-reach/reach/transport/wire"
)

const minimal = "node: us-1\nregion: us\nmembers: [{node: us-1, raft: a.test}, {node: us-2, raft: 'b.test:7001'}]\n"

func load(t *testing.T, text string, env map[string]string) (config *hubconfig.Config, dir string, err error) {
	t.Helper()
	dir = t.TempDir()
	path := filepath.Join(dir, "hub.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"REACH_HUB_NODE_ID", "REACH_LOG_LEVEL"} {
		t.Setenv(name, env[name])
	}
	config, err = hubconfig.Load(path)
	return config, dir, err
}

func TestDefaults(t *testing.T) {
	got, dir, err := load(t, minimal+"limits:\n", nil)
	want := &hubconfig.Config{
		Version: 1, Node: "us-1", Region: "us", DataDir: filepath.Join(dir, "data"), KeysDir: filepath.Join(dir, "keys"),
		LogLevel: slog.LevelInfo, DrainTimeout: 5 * time.Minute, ElectionTimeout: 500 * time.Millisecond, TokenTTL: time.Hour,
		API:     hubconfig.Port{Listen: ":8080", Advertise: "a.test:8080"},
		Raft:    hubconfig.Port{Listen: ":7000", Advertise: "a.test:7000"},
		Gossip:  hubconfig.Port{Listen: ":7946", Advertise: "a.test:7946"},
		QUIC:    hubconfig.Port{Listen: ":7443", Advertise: "a.test:7443"},
		Metrics: hubconfig.Port{Listen: "127.0.0.1:9090", Advertise: "127.0.0.1:9090"},
		Members: []hubconfig.Member{{Node: "us-1", Raft: "a.test:7000"}, {Node: "us-2", Raft: "b.test:7001"}},
		Limits: wire.Limits{
			MessageBytes: 4 << 20, JSONDepth: 128, BatchCalls: 1000, CallsInFlight: 4096, DefinitionBytes: 16 << 20,
			IdentityBytes: 96 << 20, HubBytes: 256 << 20, IdentityConnections: 10_240, HubConnections: 12_000, UnauthenticatedConnections: 1024,
		},
		Audit: hubconfig.Audit{MaxAge: 30 * 24 * time.Hour, MaxBytes: 10 << 30},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestOneFileServesEveryHubOfARegion(t *testing.T) {
	text := minimal + "log_level: error\napi: {listen: 443, advertise: lb.test}\nquic: {listen: 443}\nseeds: ['::1', c.test]\n"
	c, _, err := load(t, text, map[string]string{"REACH_HUB_NODE_ID": "us-2", "REACH_LOG_LEVEL": "debug"})
	if err != nil {
		t.Fatal(err)
	}
	got := []any{c.Node, c.LogLevel, c.API, c.Raft, c.QUIC.Advertise, c.Seeds}
	want := []any{
		"us-2", slog.LevelDebug, hubconfig.Port{Listen: ":443", Advertise: "lb.test:443"},
		hubconfig.Port{Listen: ":7001", Advertise: "b.test:7001"}, "b.test:443", []string{"[::1]:7946", "c.test:7946"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		minimal + "drain_timout: 1m":                   `hub.yaml:4: unknown key "drain_timout"; did you mean "drain_timeout"?`,
		minimal + "novelty: 1\nversion: 2":             `hub.yaml:5: version 2 is not known`,
		minimal + "api: {listen: 'https://a'}":         `hub.yaml:4: api.listen: "https://a" is not an address`,
		minimal + "api: {listen: ':70000'}":            `needs a port from 1 to 65535`,
		minimal + "api:\n  advertise: 0.0.0.0":         `hub.yaml:5: api.advertise: "0.0.0.0" names no host`,
		minimal + "quic: {listen: 7946}":               `hub.yaml:4: quic.listen: :7946 is also gossip.listen`,
		minimal + "limits:\n  batch_calls: -1":         `hub.yaml:5: limits.batch_calls: cannot be negative`,
		minimal + "election_timeout: 1ms":              `hub.yaml:4: election_timeout: must be at least`,
		minimal + "token_ttl: 1s":                      `hub.yaml:4: token_ttl: must be from 2s`,
		minimal + "public_certificate: {key_file: k}":  `hub.yaml:4: public_certificate: needs both`,
		minimal + "seeds:\n- a\n- b c":                 `hub.yaml:6: seeds.1: "b c" is not an address`,
		strings.Replace(minimal, "us-1", "us-9", 1):    `hub.yaml:3: members: does not list this hub, us-9`,
		strings.Replace(minimal, "us-2", "us-1", 1):    `hub.yaml:3: members.1: repeats`,
		strings.Replace(minimal, "n: us", "n: U.S", 1): `hub.yaml:2: region: name "U.S" must be`,
		"region: us":             `node: missing`,
		"node: us-1\nregion: us": `members: missing`,
	} {
		if _, _, err := load(t, text, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
	for _, name := range []string{"REACH_HUB_NODE_ID", "REACH_LOG_LEVEL"} {
		if _, _, err := load(t, minimal, map[string]string{name: "not valid"}); err == nil || !strings.HasPrefix(err.Error(), name) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
