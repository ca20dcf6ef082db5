package a2aclient

import (
	"slices"
	"strings"

	"github.com/agent-reach/reach/transport/a2a"
	"github.com/go-json-experiment/json/jsontext"
)

// answer is what a stream's events add up to: a message, or a task as it stands.
type answer struct {
	a2a.Event `json:",embed"` //nolint:staticcheck // The linter does not know this option.
	// Text and Data spare a plain caller the search through the parts.
	Text string         `json:"text,omitempty"`
	Data jsontext.Value `json:"data,omitzero"`
}

func (a *answer) add(e a2a.Event) {
	update := e.Update()
	switch {
	case e.Task != nil:
		a.Event = e
		return
	case update == nil:
		a.Message = e.Message
		return
	case a.Task == nil:
		a.Task = &a2a.Task{ID: update.TaskID, ContextID: update.ContextID, Status: a2a.Status{State: a2a.StateWorking}}
	}
	if update.Status != nil {
		a.Task.Status = *update.Status
	}
	if update.Artifact == nil {
		return
	}
	artifacts := a.Task.Artifacts
	switch i := slices.IndexFunc(artifacts, func(known a2a.Artifact) bool { return known.ID == update.Artifact.ID }); {
	case i < 0:
		a.Task.Artifacts = append(artifacts, *update.Artifact)
	case update.Append:
		artifacts[i].Parts = append(artifacts[i].Parts, update.Artifact.Parts...)
	default:
		artifacts[i] = *update.Artifact
	}
}

// settled reports whether the agent has finished, or waits for its caller.
func (a *answer) settled() bool {
	return a.Message != nil || a.Task != nil && !a.Task.Status.Running()
}

// summarize fills in Text and Data from the agent's last words and its artifacts.
func (a *answer) summarize() {
	var sources [][]a2a.Part
	if a.Message != nil {
		sources = append(sources, a.Message.Parts)
	} else if task := a.Task; task != nil {
		for _, artifact := range task.Artifacts {
			sources = append(sources, artifact.Parts)
		}
		if said := task.Status.Message; said != nil && (len(sources) == 0 || task.Status.State != a2a.StateCompleted) {
			sources = append(sources, said.Parts)
		}
	}
	var texts []string
	for _, parts := range sources {
		var text strings.Builder
		for _, part := range parts {
			if part.Text != nil {
				text.WriteString(*part.Text)
			} else if part.Data != nil {
				a.Data = part.Data
			}
		}
		if text.Len() > 0 {
			texts = append(texts, text.String())
		}
	}
	a.Text = strings.Join(texts, "\n")
}
