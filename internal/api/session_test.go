package api

import (
	"errors"
	"testing"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/internal/telemetry"
	"github.com/agent-reach/reach/router"
	"github.com/agent-reach/reach/transport/wire"
)

type unrecorded struct{}

func (unrecorded) Write(*audit.Record) {}
func (unrecorded) Err() error          { return nil }

func TestLeavingSessionOfAReadyHubKeepsARefusal(t *testing.T) {
	server := New(Parts{Router: router.New(router.Config{Audit: unrecorded{}, Metrics: telemetry.New()})})
	server.Open()
	s := &session{Server: server, standing: t.Context()}
	s.leaving.Store(true)
	if _, err := s.Handle(t.Context(), &wire.Call{Refusal: wire.MessageTooLarge(1)}); !errors.Is(err, wire.TooLarge) {
		t.Fatalf("got %v, not the refusal that the call came with", err)
	}
}
