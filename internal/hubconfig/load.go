package hubconfig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/strictfile"
)

// minElectionTimeout keeps ordinary scheduling delays from causing elections.
const minElectionTimeout = 20 * time.Millisecond

// A token's times are whole seconds, and it is renewed at half its life.
const (
	minTokenTTL = 2 * time.Second
	maxTokenTTL = 24 * time.Hour
)

// Load reads a hub.yaml. Relative paths in it start at its folder.
// REACH_HUB_NODE_ID and REACH_LOG_LEVEL override node and log_level.
func Load(path string) (*Config, error) { return LoadEnv(path, os.Getenv) }

// LoadEnv is Load with the environment given, for a process that runs several hubs.
func LoadEnv(path string, getenv func(string) string) (*Config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; `reach init` writes a hub.yaml for each hub", err)
	}
	doc, err := strictfile.Single(path, data)
	if err != nil {
		return nil, err
	}
	// A newer file is likely to have unknown keys, which would hide the real cause.
	var keys map[string]jsontext.Value
	if doc.Decode(&keys) == nil && doc.Has("version") && string(keys["version"]) != strconv.Itoa(Version) {
		return nil, doc.Errorf("/version", "version %.20s is not known: this release reads version %d; correct it, or upgrade the hub", keys["version"], Version)
	}
	c := &Config{}
	if err := doc.Decode(c); err != nil {
		return nil, err
	}
	if err := c.override(getenv); err != nil {
		return nil, err
	}
	err = c.Resolve(filepath.Dir(path))
	if bad, ok := errors.AsType[*settingError](err); ok {
		return nil, doc.Errorf(bad.pointer, "%w", err)
	} else if err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Config) override(getenv func(string) string) error {
	if node := getenv("REACH_HUB_NODE_ID"); node != "" {
		if err := identity.CheckLabel(node); err != nil {
			return fmt.Errorf("REACH_HUB_NODE_ID: %w", err)
		}
		c.Node = node
	}
	if level := getenv("REACH_LOG_LEVEL"); level != "" && c.LogLevel.UnmarshalText([]byte(level)) != nil {
		return fmt.Errorf("REACH_LOG_LEVEL is %q; use debug, info, warn or error", level)
	}
	return nil
}

// Resolve fills in the defaults, makes paths absolute from dir, and checks the
// result. Load calls it; so does code that builds a Config itself.
func (c *Config) Resolve(dir string) (err error) {
	c.fillDefaults()
	for _, path := range []*string{
		&c.DataDir, &c.KeysDir, &c.PublicCertificate.CertFile, &c.PublicCertificate.KeyFile, &c.Search.Embeddings.APIKeyFile, &c.Tracing.HeadersFile,
	} {
		if *path != "" && !filepath.IsAbs(*path) {
			if *path, err = filepath.Abs(filepath.Join(dir, *path)); err != nil {
				return err
			}
		}
	}
	for _, step := range []func() error{
		c.checkNames, c.checkAmounts, c.checkCredentials, c.checkSearch, c.checkTracing, c.resolveMembers, c.resolveSeeds, c.resolvePorts,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// settingError is a fault in the setting at a JSON pointer.
type settingError struct {
	pointer string
	cause   error
}

func (e *settingError) Error() string {
	return strings.ReplaceAll(e.pointer[1:], "/", ".") + ": " + e.cause.Error()
}

func badSetting(pointer, format string, args ...any) error {
	return &settingError{pointer: pointer, cause: fmt.Errorf(format, args...)}
}

func (c *Config) checkNames() error {
	if c.Node == "" {
		return badSetting("/node", "missing; name this hub here or in REACH_HUB_NODE_ID")
	}
	if err := identity.CheckLabel(c.Node); err != nil {
		return badSetting("/node", "%w", err)
	}
	if err := identity.CheckLabel(c.Region); err != nil {
		return badSetting("/region", "%w", err)
	}
	return nil
}

func (c *Config) checkAmounts() error {
	for _, setting := range []struct {
		pointer string
		value   int64
	}{
		{"/drain_timeout", int64(c.DrainTimeout)},
		{"/limits/message_bytes", int64(c.Limits.MessageBytes)},
		{"/limits/json_depth", int64(c.Limits.JSONDepth)},
		{"/limits/batch_calls", int64(c.Limits.BatchCalls)},
		{"/limits/calls_in_flight", int64(c.Limits.CallsInFlight)},
		{"/limits/definition_bytes", int64(c.Limits.DefinitionBytes)},
		{"/limits/identity_bytes", int64(c.Limits.IdentityBytes)},
		{"/limits/hub_bytes", int64(c.Limits.HubBytes)},
		{"/limits/identity_connections", int64(c.Limits.IdentityConnections)},
		{"/limits/hub_connections", int64(c.Limits.HubConnections)},
		{"/limits/unauthenticated_connections", int64(c.Limits.UnauthenticatedConnections)},
		{"/audit/max_age", int64(c.Audit.MaxAge)},
		{"/audit/max_bytes", c.Audit.MaxBytes},
	} {
		if setting.value < 0 {
			return badSetting(setting.pointer, "cannot be negative; leave it out for the default")
		}
	}
	if c.ElectionTimeout < minElectionTimeout {
		return badSetting("/election_timeout", "must be at least %s", minElectionTimeout)
	}
	return nil
}

func (c *Config) checkCredentials() error {
	if c.TokenTTL < minTokenTTL || c.TokenTTL > maxTokenTTL {
		return badSetting("/token_ttl", "must be from 2s to 24h")
	}
	if public := c.PublicCertificate; (public.CertFile == "") != (public.KeyFile == "") {
		return badSetting("/public_certificate", "needs both cert_file and key_file")
	}
	return nil
}
