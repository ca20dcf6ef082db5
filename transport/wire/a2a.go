package wire

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The operations of an A2A agent. Each takes the params of the A2A 1.0 method of that name, and gives its result.
const (
	A2ASendMessage = "send_message"
	A2AGetTask     = "get_task"
	A2AListTasks   = "list_tasks"
	A2ACancelTask  = "cancel_task"
	A2ASubscribe   = "subscribe_to_task"
)

// A2AIDPrefix begins each task id and context id that is handed to a caller.
// The id goes on as HOME.REST, and only the way out to the agent reads REST.
const A2AIDPrefix = "reach1."

// A2AMeta is the [Call.Meta] of a call to an A2A agent.
type A2AMeta struct {
	// Method is the A2A 1.0 method that an A2A client used. Other callers have none.
	Method string `json:"a2a_method,omitempty"`
	// Extensions is that client's A2A-Extensions header.
	Extensions string `json:"a2a_extensions,omitempty"`

	// The router sets these two, whatever the caller sent. Home is the [A2AHome] of the
	// instance that is called, and Key signs the ids of this service and no other.
	Home string `json:"a2a_home,omitempty"`
	Key  []byte `json:"a2a_key,omitempty"`
}

// ReadA2AMeta reads meta, which may be absent or of another protocol.
func ReadA2AMeta(meta jsontext.Value) (m A2AMeta) {
	if json.Unmarshal(meta, &m) != nil {
		return A2AMeta{}
	}
	return m
}

// Encode returns m as JSON.
func (m A2AMeta) Encode() jsontext.Value { return appendJSON(nil, m) }

// A2AHome is the instance that holds a task or a context.
type A2AHome struct{ Region, Service, Version, Instance string }

// String is the home as it stands in an id.
func (h A2AHome) String() string {
	return base64.RawURLEncoding.EncodeToString([]byte(strings.Join([]string{h.Region, h.Service, h.Instance, h.Version}, " ")))
}

// A2AHomeOf returns the home that an id names. It does not show that the id is genuine.
func A2AHomeOf(id string) (A2AHome, bool) {
	rest, ours := strings.CutPrefix(id, A2AIDPrefix)
	encoded, _, _ := strings.Cut(rest, ".")
	if !ours || len(encoded) > 2*MaxIDBytes {
		return A2AHome{}, false
	}
	decoded, err := base64.RawURLEncoding.DecodeString(encoded)
	fields := strings.SplitN(string(decoded), " ", 4)
	if err != nil || len(fields) != 4 {
		return A2AHome{}, false
	}
	return A2AHome{Region: fields[0], Service: fields[1], Instance: fields[2], Version: fields[3]}, true
}

// IsA2AOperation reports whether an A2A agent has an operation of this name.
func IsA2AOperation(name string) bool {
	operations := [...]string{A2ASendMessage, A2AGetTask, A2AListTasks, A2ACancelTask, A2ASubscribe}
	return slices.ContainsFunc(operations[:], func(known string) bool { return len(known) == len(name) && strings.EqualFold(known, name) })
}

// A2ASubject returns the id of the task that the payload of an A2A operation is about, or else of its context.
func A2ASubject(payload jsontext.Value) string {
	type subjects struct {
		ID         string   `json:"id"`
		TaskID     string   `json:"taskId,case:ignore"`
		ContextID  string   `json:"contextId,case:ignore"`
		References []string `json:"referenceTaskIds,case:ignore"`
	}
	var named struct {
		Top     subjects `json:",embed"` //nolint:staticcheck // The linter does not know this option.
		Message subjects `json:"message"`
	}
	if json.Unmarshal(payload, &named) != nil {
		return ""
	}
	if _, ours := A2AHomeOf(named.Top.ID); ours {
		return named.Top.ID
	}
	m := named.Message
	return cmp.Or(m.TaskID, named.Top.TaskID, m.ContextID, named.Top.ContextID, cmp.Or(m.References...))
}
