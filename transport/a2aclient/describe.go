package a2aclient

import (
	"context"
	"fmt"
	"strings"

	"github.com/agent-reach/reach/transport/a2a"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	messageSchema = `{"type":"object","properties":{` +
		`"text":{"type":"string","description":"What to say to the agent"},` +
		`"data":{"description":"Structured input"},` +
		`"taskId":{"type":"string","description":"The task to continue, from an earlier answer"},` +
		`"contextId":{"type":"string","description":"The conversation to continue, from an earlier answer"}}}`
	taskSchema = `{"type":"object","required":["id"],"properties":{"id":{"type":"string","description":"The task's id, from an earlier answer"}}}`
	listSchema = `{"type":"object","required":["contextId"],"properties":{` +
		`"contextId":{"type":"string","description":"The conversation whose tasks to list"},"pageToken":{"type":"string"}}}`

	// describedRunes bounds the description of send_message, which a model may be shown with many others.
	describedRunes = 2000
)

// Describe reads the agent's card. Skills are not operations: A2A has no way to ask for one, so no policy could tell them apart.
func (a *Agent) Describe(ctx context.Context) (wire.Definition, error) {
	found, err := a.readCard(ctx)
	if err != nil {
		return wire.Definition{}, err
	}
	card, task := found.card, jsontext.Value(taskSchema)
	operations := []wire.Capability{
		{Name: wire.A2ASendMessage, Description: describeSending(card), Schema: jsontext.Value(messageSchema)},
		{Name: wire.A2AGetTask, Description: "Read the state and results of a task of yours.", Schema: task, Idempotent: true},
		{Name: wire.A2ACancelTask, Description: "Cancel a task of yours.", Schema: task},
	}
	if card.Capabilities.Streaming {
		operations = append(operations, wire.Capability{Name: wire.A2ASubscribe, Description: "Follow a task of yours until it ends or needs input.", Schema: task})
	}
	if !found.legacy {
		operations = append(operations, wire.Capability{
			Name: wire.A2AListTasks, Description: "List the tasks of a conversation of yours.", Schema: jsontext.Value(listSchema), Idempotent: true,
		})
	}
	return wire.Definition{Description: card.Description, Capabilities: operations, A2ACard: a2a.Encode(card)}, nil
}

func describeSending(card a2a.Card) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Send a message to the agent %s, and get its answer. %s", card.Name, card.Description)
	for _, skill := range card.Skills {
		fmt.Fprintf(&text, "\n- %s: %s", skill.Name, skill.Description)
	}
	return fmt.Sprintf("%.*s", describedRunes, text.String())
}
