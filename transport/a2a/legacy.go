package a2a

import (
	"cmp"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	rolePrefix       = "ROLE_"
	statePrefix      = "TASK_STATE_"
	stateUnspecified = "TASK_STATE_UNSPECIFIED"
	legacyUnknown    = "unknown"

	kindTask           = "task"
	kindMessage        = "message"
	kindStatusUpdate   = "status-update"
	kindArtifactUpdate = "artifact-update"
)

type legacyFile struct {
	Bytes    *string `json:"bytes,omitzero"`
	URI      string  `json:"uri,omitempty"`
	Name     string  `json:"name,omitempty"`
	MIMEType string  `json:"mimeType,omitempty"`
}

// ReadEvent reads a result of either version, be it an event or a bare task, as an event of 1.0.
func ReadEvent(result jsontext.Value) (e Event, err error) {
	var shape struct {
		Kind string         `json:"kind"`
		ID   jsontext.Value `json:"id"`
	}
	if err := json.Unmarshal(result, &shape); err != nil {
		return e, err
	}
	var into any = &e
	switch {
	case shape.Kind == kindMessage:
		into = &e.Message
	case shape.Kind == kindStatusUpdate:
		into = &e.StatusUpdate
	case shape.Kind == kindArtifactUpdate:
		into = &e.ArtifactUpdate
	case shape.ID != nil:
		into = &e.Task
	}
	if err := json.Unmarshal(result, into); err != nil {
		return e, err
	}
	if e.StatusUpdate != nil && e.StatusUpdate.Status == nil || e.ArtifactUpdate != nil && e.ArtifactUpdate.Artifact == nil || e == (Event{}) {
		return e, errors.New("it holds no message, task or update")
	}
	e.convert(false)
	return e, nil
}

// Legacy turns the event into its form in 0.3, and returns the object that stands for it there.
func (e *Event) Legacy() any {
	e.convert(true)
	switch {
	case e.Task != nil:
		return e.Task
	case e.Message != nil:
		return e.Message
	default:
		return e.Update()
	}
}

// Upgrade turns params of either version into those of 1.0.
func (p *Params) Upgrade() {
	if p.Message != nil {
		p.Message.convert(false)
	}
	if c := p.Configuration; c != nil && c.Blocking != nil {
		c.ReturnImmediately, c.Blocking = !*c.Blocking, nil
	}
}

// Downgrade turns params of 1.0 into those of 0.3.
func (p *Params) Downgrade() {
	if p.Message != nil {
		p.Message.convert(true)
		c := cmp.Or(p.Configuration, &Configuration{})
		c.Blocking, c.ReturnImmediately, p.Configuration = new(!c.ReturnImmediately), false, c
	}
}

func (e *Event) convert(legacy bool) {
	for _, message := range e.Messages() {
		message.convert(legacy)
	}
	if task := e.Task; task != nil {
		task.Kind = kind(kindTask, legacy)
		for _, artifact := range task.Artifacts {
			convertParts(artifact.Parts, legacy)
		}
	}
	if update := e.ArtifactUpdate; update != nil {
		update.Kind = kind(kindArtifactUpdate, legacy)
		convertParts(update.Artifact.Parts, legacy)
	}
	if update := e.StatusUpdate; update != nil {
		if update.Kind, update.Final = kind(kindStatusUpdate, legacy), nil; legacy {
			update.Final = new(!update.Status.Running())
		}
	}
	switch status := e.Status(); {
	case status == nil:
	case legacy && status.State == stateUnspecified:
		status.State = legacyUnknown
	case status.State == legacyUnknown || status.State == "":
		status.State = stateUnspecified
	default:
		status.State = respell(status.State, statePrefix, legacy)
	}
}

func (m *Message) convert(legacy bool) {
	m.Kind, m.Role = kind(kindMessage, legacy), respell(cmp.Or(m.Role, RoleUser), rolePrefix, legacy)
	convertParts(m.Parts, legacy)
}

func convertParts(parts []Part, legacy bool) {
	for i := range parts {
		if legacy {
			parts[i] = parts[i].legacy()
		} else if p := &parts[i]; p.File != nil {
			*p = Part{Raw: p.File.Bytes, URL: p.File.URI, Filename: p.File.Name, MediaType: p.File.MIMEType, Metadata: p.Metadata}
		} else {
			p.Kind = ""
		}
	}
}

func (p Part) legacy() Part {
	switch {
	case p.Text != nil:
		return Part{Kind: "text", Text: p.Text, Metadata: p.Metadata}
	case p.Data.Kind() == '{':
		return Part{Kind: "data", Data: p.Data, Metadata: p.Metadata}
	case p.Data != nil: // 0.3 knows only objects.
		return Part{Kind: "data", Data: Encode(map[string]jsontext.Value{"value": p.Data}), Metadata: p.Metadata}
	default:
		return Part{Kind: "file", File: &legacyFile{Bytes: p.Raw, URI: p.URL, Name: p.Filename, MIMEType: p.MediaType}, Metadata: p.Metadata}
	}
}

func kind(name string, legacy bool) string {
	if legacy {
		return name
	}
	return ""
}

// respell goes between TASK_STATE_INPUT_REQUIRED and input-required.
func respell(value, prefix string, legacy bool) string {
	value = strings.TrimPrefix(value, prefix)
	if legacy {
		return strings.ReplaceAll(strings.ToLower(value), "_", "-")
	}
	return prefix + strings.ReplaceAll(strings.ToUpper(value), "-", "_")
}
