package local

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/internal/strictfile"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	defaultSession = 15 * time.Minute
	longestSession = time.Hour
	sessionBytes   = 8 << 10
)

// withSecret serves a request that a session token is not enough for.
func (s *Server) withSecret(serve func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		granted, refusal := s.access.Load().authenticate(r)
		if refusal == nil && !granted.Expires.IsZero() {
			refusal = wire.Refuse(wire.PermissionDenied, "%s takes the local secret, not a session token", r.URL.Path)
		}
		if refusal != nil {
			refuse(w, refusal)
		} else if result, err := serve(r); err != nil {
			refuse(w, wire.Classify(err))
		} else {
			answer(w, http.StatusOK, result)
		}
	}
}

func (s *Server) openSession(r *http.Request) (any, error) {
	var asked struct {
		Intent  string        `json:"intent"`
		TraceID string        `json:"trace_id"`
		TTL     wire.Duration `json:"ttl"`
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, sessionBytes))
	if err == nil && len(bytes.TrimSpace(body)) > 0 {
		err = strictfile.Decode("body.json", body, &asked)
	}
	switch {
	case err != nil:
		return nil, wire.Refuse(wire.InvalidPayload, "the body may hold intent, trace_id and ttl: %v", err)
	case max(len(asked.Intent), len(asked.TraceID)) > wire.MaxIDBytes:
		return nil, wire.Refuse(wire.InvalidPayload, "intent and trace_id hold up to %d bytes each", wire.MaxIDBytes)
	case asked.TTL.Or(defaultSession) > longestSession:
		return nil, wire.Refuse(wire.InvalidPayload, "a session lasts up to %s; ask for a shorter ttl", longestSession)
	}
	granted := grant{Intent: asked.Intent, TraceID: cmp.Or(asked.TraceID, strings.ToLower(rand.Text())), Expires: time.Now().Add(asked.TTL.Or(defaultSession)).UTC()}
	return struct {
		Token string `json:"token"`
		grant
	}{s.access.Load().sign(granted), granted}, nil
}

func (s *Server) register(r *http.Request) (any, error) {
	err := s.backend.Register(r.Context())
	return s.backend.Status(), err
}

func serveHealth(w http.ResponseWriter, _ *http.Request) {
	answer(w, http.StatusOK, map[string]bool{"ok": true})
}

func (s *Server) serveReadiness(w http.ResponseWriter, _ *http.Request) {
	status, code := s.backend.Status(), http.StatusOK
	if !status.Ready {
		code = http.StatusServiceUnavailable
	}
	answer(w, code, status)
}

// refuse answers in the flat envelope of /route.
func refuse(w http.ResponseWriter, e *wire.Error) {
	if e.Reason == wire.Unauthenticated {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	answer(w, e.Reason.Status(), map[string]any{"ok": false, "error": e.Reason, "detail": e.Message, "executed": wire.No})
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // A client that has left needs no answer.
}
