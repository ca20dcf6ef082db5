// Package a2a is the vocabulary of the A2A protocol that the way in and the
// way out share: its objects, methods and errors in 1.0, and their form in 0.3.
//
// Whatever users put in an object stays raw JSON, so that numbers keep every
// digit. Members that the protocol does not define are dropped: an agent
// might read one of them as an id that nobody has checked.
package a2a

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"
)

// Roles and task states, as 1.0 spells them.
const (
	RoleUser  = "ROLE_USER"
	RoleAgent = "ROLE_AGENT"

	StateSubmitted = "TASK_STATE_SUBMITTED"
	StateWorking   = "TASK_STATE_WORKING"
	StateCompleted = "TASK_STATE_COMPLETED"
	StateFailed    = "TASK_STATE_FAILED"
)

// Part is one piece of content: text, data, bytes in base64, or a URL.
type Part struct {
	Text      *string        `json:"text,omitzero"`
	Data      jsontext.Value `json:"data,omitzero"`
	Raw       *string        `json:"raw,omitzero"`
	URL       string         `json:"url,omitempty"`
	Filename  string         `json:"filename,omitempty"`
	MediaType string         `json:"mediaType,omitempty,case:ignore"`
	Metadata  jsontext.Value `json:"metadata,omitzero"`

	// Kind, here and in the other objects, and File exist in 0.3 only.
	Kind string      `json:"kind,omitempty"`
	File *legacyFile `json:"file,omitzero"`
}

// Message is one turn of a conversation.
type Message struct {
	Kind       string         `json:"kind,omitempty"`
	ID         string         `json:"messageId,case:ignore"`
	ContextID  string         `json:"contextId,omitempty,case:ignore"`
	TaskID     string         `json:"taskId,omitempty,case:ignore"`
	Role       string         `json:"role"`
	Parts      []Part         `json:"parts"`
	References []string       `json:"referenceTaskIds,omitempty,case:ignore"`
	Extensions []string       `json:"extensions,omitempty"`
	Metadata   jsontext.Value `json:"metadata,omitzero"`
}

// Status is where a task stands.
type Status struct {
	State     string   `json:"state"`
	Message   *Message `json:"message,omitzero"`
	Timestamp string   `json:"timestamp,omitempty"`
}

// Running reports whether the task goes on without its caller.
func (s *Status) Running() bool { return s.State == StateSubmitted || s.State == StateWorking }

// Artifact is a product of a task.
type Artifact struct {
	ID          string         `json:"artifactId"`
	Name        string         `json:"name,omitempty"`
	Description string         `json:"description,omitempty"`
	Parts       []Part         `json:"parts"`
	Extensions  []string       `json:"extensions,omitempty"`
	Metadata    jsontext.Value `json:"metadata,omitzero"`
}

// Task is a piece of work that an agent holds.
type Task struct {
	Kind      string         `json:"kind,omitempty"`
	ID        string         `json:"id"`
	ContextID string         `json:"contextId"`
	Status    Status         `json:"status"`
	Artifacts []Artifact     `json:"artifacts,omitempty"`
	History   []Message      `json:"history,omitempty"`
	Metadata  jsontext.Value `json:"metadata,omitzero"`
}

// Update is a change of a task's status, or to one of its artifacts.
type Update struct {
	Kind      string         `json:"kind,omitempty"`
	TaskID    string         `json:"taskId"`
	ContextID string         `json:"contextId"`
	Status    *Status        `json:"status,omitzero"`
	Artifact  *Artifact      `json:"artifact,omitzero"`
	Append    bool           `json:"append,omitzero"`
	LastChunk bool           `json:"lastChunk,omitzero"`
	Metadata  jsontext.Value `json:"metadata,omitzero"`
	// Final exists in 0.3 only.
	Final *bool `json:"final,omitzero"`
}

// Event is an item of a stream, or the result of SendMessage. One member is set.
type Event struct {
	Task           *Task    `json:"task,omitzero"`
	Message        *Message `json:"message,omitzero"`
	StatusUpdate   *Update  `json:"statusUpdate,omitzero"`
	ArtifactUpdate *Update  `json:"artifactUpdate,omitzero"`
}

// Update returns the update of either kind, or nil.
func (e *Event) Update() *Update { return cmp.Or(e.StatusUpdate, e.ArtifactUpdate) }

// Status returns the status that the event tells of, or nil.
func (e *Event) Status() *Status {
	switch {
	case e.Task != nil:
		return &e.Task.Status
	case e.StatusUpdate != nil:
		return e.StatusUpdate.Status
	default:
		return nil
	}
}

// Messages returns every message within the event.
func (e *Event) Messages() (messages []*Message) {
	if e.Message != nil {
		messages = append(messages, e.Message)
	}
	if status := e.Status(); status != nil && status.Message != nil {
		messages = append(messages, status.Message)
	}
	for i := 0; e.Task != nil && i < len(e.Task.History); i++ {
		messages = append(messages, &e.Task.History[i])
	}
	return messages
}

// Params holds the params of any method.
type Params struct {
	Tenant        string         `json:"tenant,omitempty"`
	Message       *Message       `json:"message,omitzero"`
	Configuration *Configuration `json:"configuration,omitzero"`
	Metadata      jsontext.Value `json:"metadata,omitzero"`
	// ID names a task.
	ID            string `json:"id,omitempty"`
	HistoryLength *int   `json:"historyLength,omitzero,case:ignore"`

	// The rest narrow ListTasks.
	ContextID        string `json:"contextId,omitempty,case:ignore"`
	Status           string `json:"status,omitempty"`
	After            string `json:"statusTimestampAfter,omitempty,case:ignore"`
	IncludeArtifacts bool   `json:"includeArtifacts,omitzero,case:ignore"`
	PageSize         int    `json:"pageSize,omitzero,case:ignore"`
	PageToken        string `json:"pageToken,omitempty,case:ignore"`
}

// Configuration says how a message is to be answered.
type Configuration struct {
	OutputModes       []string       `json:"acceptedOutputModes,omitempty,case:ignore"`
	HistoryLength     *int           `json:"historyLength,omitzero,case:ignore"`
	ReturnImmediately bool           `json:"returnImmediately,omitzero,case:ignore"`
	Push              map[string]any `json:"taskPushNotificationConfig,omitempty,case:ignore"`

	// These exist in 0.3 only.
	Blocking   *bool          `json:"blocking,omitzero"`
	LegacyPush map[string]any `json:"pushNotificationConfig,omitempty,case:ignore"`
}

// WantsPush reports whether c, which may be nil, asks for push notifications.
func (c *Configuration) WantsPush() bool { return c != nil && len(c.Push)+len(c.LegacyPush) > 0 }

// TaskPage is the result of ListTasks.
type TaskPage struct {
	Tasks         []Task `json:"tasks"`
	TotalSize     int    `json:"totalSize"`
	PageSize      int    `json:"pageSize"`
	NextPageToken string `json:"nextPageToken"`
}
