package mcpserver

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/agent-reach/reach/transport/wire"
)

// The kinds of [wire.MCPNote].
const (
	noteCancel = "cancel" // ID is the request's.
	noteAnswer = "answer" // ID is that of a request of the server's, and Body the message.
	noteLevel  = "level"  // Body is the session's log level.
	noteEvent  = "event"  // Body is a message for the stream of an HTTP+SSE client.
)

const (
	// capabilityBytes keeps a session's id within [wire.MaxIDBytes].
	capabilityBytes = 320
	keptLevels      = 10_000
)

// session is the id of a session before 2026-07-28: a secret, a dot, and what
// its client can be asked for. It needs no table, so it holds on every hub.
type session string

func newSession(capabilities jsontext.Value) session {
	var kept object
	for _, name := range []string{"elicitation", "sampling", "roots"} {
		value := member(capabilities, name)
		if len(kept)+len(value) > capabilityBytes && value != nil {
			value = emptyObject
		}
		kept = kept.with(name, value)
	}
	return session(rand.Text() + "." + base64.RawURLEncoding.EncodeToString(kept.done()))
}

func (s session) capabilities() jsontext.Value {
	_, encoded, _ := strings.Cut(string(s), ".")
	decoded, err := base64.RawURLEncoding.DecodeString(encoded)
	if capabilities := jsontext.Value(decoded); err == nil && capabilities.Kind() == '{' && capabilities.IsValid() {
		return capabilities
	}
	return emptyObject
}

func (s session) note(kind, id string, body jsontext.Value) wire.MCPNote {
	return wire.MCPNote{Kind: kind, Session: string(s), ID: id, Body: body}
}

// post takes notes to the requests and streams that wait for them.
type post struct {
	waiting *sync.Map // address to *func(jsontext.Value)
	levels  *lru.Cache[session, string]
}

type address struct{ kind, session, id string }

func newPost() post {
	levels, _ := lru.New[session, string](keptLevels) // It refuses only a size below one.
	return post{waiting: new(sync.Map), levels: levels}
}

// expect has notes like this one given to take, until leave is called.
func (p post) expect(like wire.MCPNote, take func(body jsontext.Value)) (leave func()) {
	at := address{like.Kind, like.Session, like.ID}
	p.waiting.Store(at, &take)
	return func() { p.waiting.CompareAndDelete(at, &take) }
}

// Deliver takes a note from [Config.Relay], and reports whether it has reached its end.
func (s *Server) Deliver(note wire.MCPNote) bool {
	if note.Kind == noteLevel {
		s.post.levels.Add(session(note.Session), text(note.Body))
		return false // The session's next request may go to any server.
	}
	take, ok := s.post.waiting.Load(address{note.Kind, note.Session, note.ID})
	if ok {
		(*take.(*func(jsontext.Value)))(note.Body)
	}
	return ok
}

// pass delivers a note, here or wherever it is expected.
func (s *Server) pass(ctx context.Context, note wire.MCPNote) bool {
	return s.Deliver(note) || s.config.Relay != nil && s.config.Relay(ctx, note)
}
