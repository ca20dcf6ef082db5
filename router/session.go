package router

import (
	"slices"

	"github.com/agent-reach/reach/transport/wire"
)

// session returns the key that keeps a call to a stateful service on one instance.
func (f *flight) session(targets []*target) string {
	if f.conversation != "" && slices.ContainsFunc(targets, (*target).isA2A) {
		return f.conversation
	}
	if !slices.ContainsFunc(targets, func(t *target) bool { return t.definition.Stateful }) {
		return ""
	}
	if f.sessionKey == nil {
		f.sessionKey = new(sessionKey(f.call))
	}
	return *f.sessionKey
}

func sessionKey(call *wire.Call) string {
	if call.SessionID != "" {
		return call.SessionID
	}
	user := ""
	for name, value := range wire.Members(call.Payload) {
		if isSession := string(name) == "session_id"; isSession || string(name) == "user_id" {
			key := string(wire.Text(value))
			if value.Kind() == '0' {
				key = string(value)
			}
			if isSession && key != "" {
				return key
			} else if !isSession {
				user = key
			}
		}
	}
	return user
}
