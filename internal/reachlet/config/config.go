// Package config reads a reachlet's reach.yaml, and the files that it names.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/strictfile"
	"github.com/agent-reach/reach/transport/inbound"
	"github.com/agent-reach/reach/transport/wire"
)

// The values of local_auth.
const (
	AuthSecret = "secret"
	AuthNone   = "none"
)

// Source says where a configuration comes from. All but File override what the file says.
type Source struct {
	// File may be empty, for a reachlet that only makes calls.
	File                       string
	Creds, Hub, NodeID, Listen string
}

// Settings are the keys that are not about services.
type Settings struct {
	Node Node `json:"node"`
	Hub  Hub  `json:"hub"`

	Creds     string `json:"creds"`
	TokenFile string `json:"token_file"`

	Listen          string   `json:"listen"`
	LocalAuth       string   `json:"local_auth"`
	LocalSecretFile string   `json:"local_secret_file"`
	AllowedHosts    []string `json:"allowed_hosts"`

	Limits       wire.Limits   `json:"limits"`
	DrainTimeout wire.Duration `json:"drain_timeout"`
	LogLevel     slog.Level    `json:"log_level"`
}

// Node names the reachlet.
type Node struct {
	// ID is a name that local callers may give as their `from`.
	ID string `json:"id"`
	// Namespace labels the services that have no label of their own.
	Namespace string `json:"namespace"`
}

// Hub says where to connect.
type Hub struct {
	// Addr is a list with commas. Empty stands for the hubs that the credentials name.
	Addr              string        `json:"addr"`
	ReconnectInterval wire.Duration `json:"reconnect_interval"`
	// HeartbeatInterval is how often a service is checked, unless it has an interval of its own.
	HeartbeatInterval wire.Duration `json:"heartbeat_interval"`
}

// Config is a checked configuration. Its paths are absolute.
type Config struct {
	Settings
	AutoRegister bool
	Services     []*Service
	// Files are those that it was read from.
	Files []string
}

// file is reach.yaml as it is written.
type file struct {
	Settings
	Registry struct {
		AutoRegister *bool   `json:"auto_register"`
		Services     []entry `json:"services"`
	} `json:"registry"`
	Policy *wire.RuleSet `json:"policy"`
}

// loader is one reading of a file.
type loader struct {
	file
	document *strictfile.Document
	dir      string
	files    []string
}

// Load reads and checks a configuration. It writes nothing and dials nothing.
func Load(source Source) (*Config, error) {
	l := &loader{file: file{Settings: Settings{
		Listen: "127.0.0.1:7070", LocalAuth: AuthSecret, LocalSecretFile: "local.secret",
		Limits: wire.DefaultLimits(), DrainTimeout: wire.Duration(5 * time.Minute),
	}}}
	if err := l.read(source.File); err != nil {
		return nil, err
	}
	if err := l.settle(source); err != nil {
		return nil, err
	}
	services, err := l.services()
	if err != nil {
		return nil, err
	}
	auto := l.Registry.AutoRegister
	return &Config{Settings: l.Settings, AutoRegister: auto == nil || *auto, Services: services, Files: l.files}, nil
}

func (l *loader) read(path string) (err error) {
	if l.dir, err = filepath.Abs(filepath.Dir(path)); err != nil {
		return err
	}
	text := []byte("{}")
	if path != "" {
		if text, err = os.ReadFile(path); err != nil {
			return fmt.Errorf("%w; check the path given to --config", err)
		}
		l.files = append(l.files, path)
	}
	if l.document, err = strictfile.Single(cmp.Or(path, "the default configuration"), text); err != nil {
		return err
	}
	return l.document.Decode(&l.file)
}

// settle applies the overrides and checks the settings.
func (l *loader) settle(source Source) error {
	if l.Creds != "" && l.TokenFile != "" {
		return l.document.Errorf("/token_file", "creds and token_file are both set; keep one of them")
	}
	l.Creds, l.TokenFile, l.LocalSecretFile = l.path(l.Creds), l.path(l.TokenFile), l.path(l.LocalSecretFile)
	if source.Creds != "" {
		l.Creds, l.TokenFile = source.Creds, ""
	}
	if _, err := creds.ParseAddresses(l.Hub.Addr); err != nil {
		return l.document.Errorf("/hub/addr", "hub.addr: %w", err)
	}
	l.Hub.Addr, l.Node.ID, l.Listen = cmp.Or(source.Hub, l.Hub.Addr), cmp.Or(source.NodeID, l.Node.ID), cmp.Or(source.Listen, l.Listen)

	host, port, err := net.SplitHostPort(l.Listen)
	_, badPort := strconv.ParseUint(port, 10, 16)
	switch limits := l.Limits; {
	case errors.Join(err, badPort) != nil:
		return l.document.Errorf("/listen", "listen: %q is not an address; write host:port, such as 127.0.0.1:7070", l.Listen)
	case l.LocalAuth != AuthSecret && l.LocalAuth != AuthNone:
		return l.document.Errorf("/local_auth", "local_auth: write secret or none")
	case l.LocalAuth == AuthNone && !inbound.IsLoopback(host):
		return l.document.Errorf("/local_auth", "local_auth: none would lend this identity to anyone who can reach %s; "+
			"listen on a loopback address such as 127.0.0.1, or remove local_auth", l.Listen)
	case l.LocalAuth == AuthSecret && l.LocalSecretFile == "":
		return l.document.Errorf("/local_secret_file", "local_secret_file: name a file; it is created if it is missing")
	case min(limits.MessageBytes, limits.JSONDepth, limits.BatchCalls, limits.CallsInFlight) < 1,
		min(limits.IdentityBytes, limits.HubBytes, limits.IdentityConnections, limits.HubConnections, limits.UnauthenticatedConnections) < 0:
		return l.document.Errorf("/limits", "limits: each must be at least 1")
	}
	return nil
}

// path resolves a path that the file names.
func (l *loader) path(written string) string {
	if written == "" || filepath.IsAbs(written) {
		return written
	}
	return filepath.Join(l.dir, written)
}

// Credentials loads the identity that the settings name, else that of the environment or of `reach dev`.
func (s *Settings) Credentials() (*creds.Credentials, error) {
	if s.TokenFile != "" {
		return creds.LoadTokenFile(s.TokenFile)
	}
	return creds.Find(s.Creds)
}
