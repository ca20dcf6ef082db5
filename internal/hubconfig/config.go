// Package hubconfig reads hub.yaml, fills in the defaults and checks the result.
package hubconfig

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/transport/wire"
)

// Version is the format of hub.yaml that this release reads.
const Version = 1

// The default ports.
const (
	APIPort     = 8080
	RaftPort    = 7000
	GossipPort  = 7946
	QUICPort    = 7443
	MetricsPort = 9090
)

// Config is everything one hub needs to start. After Load or Resolve, every
// default is filled in, paths are absolute and addresses are host:port.
type Config struct {
	Version int    `json:"version"`
	Node    string `json:"node"`
	Region  string `json:"region"`
	DataDir string `json:"data_dir"`
	KeysDir string `json:"keys_dir"`

	LogLevel slog.Level `json:"log_level"`
	// DrainTimeout is how long running calls may take after SIGTERM.
	DrainTimeout time.Duration `json:"drain_timeout"`

	API     Port `json:"api"`
	Raft    Port `json:"raft"`
	Gossip  Port `json:"gossip"`
	QUIC    Port `json:"quic"`
	Metrics Port `json:"metrics"`

	// Members are the hubs that founded the region.
	Members []Member `json:"members"`
	// Join marks a hub added later: it asks the Members to admit it and never founds a region.
	Join bool `json:"join"`
	// Seeds are gossip addresses of hubs in all regions.
	Seeds []string `json:"seeds"`
	// ElectionTimeout is how long the leader may be silent before it is replaced.
	ElectionTimeout time.Duration `json:"election_timeout"`

	// TokenTTL is how long the tokens last that this hub binds to certificates.
	TokenTTL time.Duration `json:"token_ttl"`
	// PublicCertificate is served on the API port to those who ask for one of its names.
	PublicCertificate KeyPair `json:"public_certificate"`

	// Profiling serves Go's profiles under /debug/pprof on the metrics port.
	Profiling bool `json:"profiling"`

	Limits  wire.Limits `json:"limits"`
	Tracing Tracing     `json:"tracing"`
	Audit   Audit       `json:"audit"`
	Search  Search      `json:"search"`
}

// Port is where a hub listens, and the address it gives others to reach it there.
type Port struct {
	Listen    string `json:"listen"`
	Advertise string `json:"advertise"`
}

// KeyPair names the PEM files of a certificate chain and its key.
type KeyPair struct {
	CertFile string `json:"cert_file"`
	KeyFile  string `json:"key_file"`
}

// Member is one hub of the region's Raft group.
type Member struct {
	Node string `json:"node"`
	Raft string `json:"raft"`
}

// Audit says how much of the audit log a hub keeps.
type Audit struct {
	MaxAge   time.Duration `json:"max_age"`
	MaxBytes int64         `json:"max_bytes"`
}

// fillDefaults replaces each zero setting, other than an address, with its default.
func (c *Config) fillDefaults() {
	c.Version = cmp.Or(c.Version, Version)
	c.DataDir = cmp.Or(c.DataDir, "data")
	c.KeysDir = cmp.Or(c.KeysDir, "keys")
	c.DrainTimeout = cmp.Or(c.DrainTimeout, 5*time.Minute)
	c.ElectionTimeout = cmp.Or(c.ElectionTimeout, 500*time.Millisecond)
	c.TokenTTL = cmp.Or(c.TokenTTL, identity.TokenTTL)
	c.Limits = c.Limits.WithDefaults()
	c.Audit.MaxAge = cmp.Or(c.Audit.MaxAge, 30*24*time.Hour)
	c.Audit.MaxBytes = cmp.Or(c.Audit.MaxBytes, 10<<30)
}
