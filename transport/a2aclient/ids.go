package a2aclient

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/agent-reach/reach/transport/a2a"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	tagBytes = 16

	taskID    = "task"
	contextID = "context"
	// chosenID is a context id of the caller's own making.
	chosenID = "chosen"
)

// ids translates between the ids that an agent knows and those that one caller
// holds. A caller's id is signed over its owner and its instance, so that no
// hub has to remember either, and it is worthless to anyone else.
type ids struct {
	key         []byte
	owner, home string
}

func (s ids) tag(kind, home, id string) string {
	mac := hmac.New(sha256.New, s.key)
	fmt.Fprintf(mac, "%q%q%q%q", kind, s.owner, home, id)
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:tagBytes])
}

// sign returns the caller's id for one of the agent's.
func (s ids) sign(kind, id string) string {
	if id == "" {
		return ""
	}
	if dot := strings.LastIndexByte(id, '.'); kind == contextID && dot >= 0 && equal(id, s.apart(id[:dot])) {
		return id[:dot]
	}
	return wire.A2AIDPrefix + s.home + "." + base64.RawURLEncoding.EncodeToString([]byte(id)) + "." + s.tag(kind, s.home, id)
}

// apart returns what the agent calls a context that the caller has named, which no other caller can name.
func (s ids) apart(chosen string) string { return chosen + "." + s.tag(chosenID, "", chosen) }

// open returns the agent's id for one of the caller's.
func (s ids) open(kind, id string) (string, bool) {
	if id == "" {
		return "", true
	}
	if kind == contextID && !strings.HasPrefix(id, wire.A2AIDPrefix) {
		return s.apart(id), true
	}
	encoded, _, _ := strings.Cut(strings.TrimPrefix(id, wire.A2AIDPrefix+s.home+"."), ".")
	opened, err := base64.RawURLEncoding.DecodeString(encoded)
	return string(opened), err == nil && equal(id, s.sign(kind, string(opened)))
}

func equal(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }

// openAll gives p the agent's ids. Another's id is refused just as an unknown one is.
func (s ids) openAll(p *a2a.Params) (err error) {
	open := func(kind string, id *string) {
		opened, ok := s.open(kind, *id)
		if *id = opened; !ok && err == nil {
			err = a2a.Refuse(a2a.CodeTaskNotFound, "%s not found; use an id that this agent has given you", kind)
		}
	}
	open(taskID, &p.ID)
	open(contextID, &p.ContextID)
	if p.Message != nil {
		eachID(p.Message, open)
	}
	return err
}

// signAll gives e the caller's ids.
func (s ids) signAll(e *a2a.Event) {
	sign := func(kind string, id *string) { *id = s.sign(kind, *id) }
	if e.Task != nil {
		sign(taskID, &e.Task.ID)
		sign(contextID, &e.Task.ContextID)
	}
	if update := e.Update(); update != nil {
		sign(taskID, &update.TaskID)
		sign(contextID, &update.ContextID)
	}
	for _, message := range e.Messages() {
		eachID(message, sign)
	}
}

func eachID(m *a2a.Message, visit func(kind string, id *string)) {
	visit(taskID, &m.TaskID)
	visit(contextID, &m.ContextID)
	for i := range m.References {
		visit(taskID, &m.References[i])
	}
}
