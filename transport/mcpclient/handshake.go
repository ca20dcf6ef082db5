package mcpclient

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	statelessRevision = "2026-07-28"
	// offeredRevision is the last that has initialize.
	offeredRevision = "2025-11-25"

	methodDiscover   = "server/discover"
	methodInitialize = "initialize"
	methodCall       = "tools/call"
	methodProgress   = "notifications/progress"
	methodLog        = "notifications/message"

	// probeTimeout is how long an older server may ignore server/discover.
	probeTimeout = 5 * time.Second
)

// greeting is the result of initialize or of server/discover.
type greeting struct {
	ProtocolVersion   string   `json:"protocolVersion"`
	SupportedVersions []string `json:"supportedVersions"`
	Capabilities      struct {
		Tools       *feature `json:"tools"`
		Resources   *feature `json:"resources"`
		Prompts     *feature `json:"prompts"`
		Completions *feature `json:"completions"`
		Logging     *feature `json:"logging"`
	} `json:"capabilities"`
	Instructions string         `json:"instructions"`
	ServerInfo   jsontext.Value `json:"serverInfo"`
	Meta         object         `json:"_meta"`
}

type feature struct {
	ListChanged bool `json:"listChanged"`
}

// handshake agrees on the newest revision, and over HTTP on the transport, that the server speaks.
func (s *session) handshake(ctx context.Context) error {
	if !s.client.skipProbe.Load() {
		probe, cancel := context.WithTimeout(ctx, probeTimeout)
		err := s.discover(probe)
		cancel()
		if err == nil || wire.Classify(err).Executed == wire.No {
			return err
		}
		// Some older commands die of a method that they do not know, or stop listening.
		s.client.skipProbe.Store(s.client.site == nil && wire.Classify(err).Executed == wire.Unknown)
	}
	err := s.initialize(ctx)
	switch {
	case turnedAway(err) || status(err) == http.StatusMethodNotAllowed:
		if s.openEvents(ctx) == nil {
			return s.initialize(ctx)
		}
	case errors.Is(err, wire.AgentError) && s.client.skipProbe.Swap(false) && s.discover(ctx) == nil:
		return nil // It was only slow to start.
	}
	return err
}

func (s *session) discover(ctx context.Context) error {
	s.revision = statelessRevision
	if err := s.greet(ctx, methodDiscover, nil); err != nil {
		return err
	}
	if !slices.Contains(s.server.SupportedVersions, statelessRevision) {
		return wire.Fail(wire.InvalidResponse, wire.Yes, "the MCP server does not speak revision %s", statelessRevision)
	}
	s.server.ServerInfo = s.server.Meta[metaServer]
	return nil
}

func (s *session) initialize(ctx context.Context) error {
	s.revision, s.id = "", ""
	params := object{"protocolVersion": quote(offeredRevision), "capabilities": jsontext.Value("{}"), "clientInfo": jsontext.Value(clientInfo)}
	if err := s.greet(ctx, methodInitialize, params); err != nil {
		return err
	}
	if _, err := time.Parse(time.DateOnly, s.server.ProtocolVersion); err != nil || s.server.ProtocolVersion > offeredRevision {
		return wire.Fail(wire.InvalidResponse, wire.Yes, "the MCP server speaks revision %.32q, which this release does not know", s.server.ProtocolVersion)
	}
	s.revision = s.server.ProtocolVersion
	if _, err := s.link.send(ctx, newRequest(0, "notifications/initialized", []byte("{}"))); err != nil {
		return err
	}
	if s.server.Capabilities.Logging != nil {
		_, _ = s.ask(ctx, "logging/setLevel", object{"level": quote("debug")}) // Calls work without their log messages.
	}
	return nil
}

func (s *session) greet(ctx context.Context, method string, params object) error {
	result, err := s.ask(ctx, method, params)
	if err != nil {
		return err
	}
	s.server = greeting{}
	if err := json.Unmarshal(result, &s.server); err != nil {
		return wire.Fail(wire.InvalidResponse, wire.Yes, "the MCP server's answer to %s cannot be read: %v", method, err)
	}
	return nil
}
