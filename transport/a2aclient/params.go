package a2aclient

import (
	"crypto/rand"

	"github.com/agent-reach/reach/transport/a2a"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// readParams returns the params that a payload stands for, with only the members that the method has.
func readParams(method a2a.Method, payload jsontext.Value) (a2a.Params, error) {
	if method.Operation == wire.A2ASendMessage {
		return readMessage(payload)
	}
	var p a2a.Params
	if err := json.Unmarshal(payload, &p); err != nil {
		return p, misfit(err)
	}
	switch {
	case method == a2a.ListTasks && p.ContextID == "":
		return p, a2a.Refuse(a2a.CodeInvalidParams, "give a contextId: the agent sees all callers as one, so tasks are listed for one of your contexts at a time")
	case method == a2a.ListTasks:
		p.ID, p.Message, p.Configuration = "", nil, nil
		return p, nil
	case p.ID == "":
		return p, wire.Refuse(wire.InvalidPayload, "give the task's id")
	default:
		return a2a.Params{ID: p.ID, HistoryLength: p.HistoryLength, Metadata: p.Metadata}, nil
	}
}

func readMessage(payload jsontext.Value) (p a2a.Params, err error) {
	if isRequest(payload) {
		err = json.Unmarshal(payload, &p)
	} else {
		p.Message, err = plainMessage(payload)
	}
	switch {
	case err != nil:
		return p, misfit(err)
	case len(p.Message.Parts) == 0:
		return p, wire.Refuse(wire.InvalidPayload, `the message is empty; send {"text": "…"}, other data, or a message with parts`)
	case p.Configuration.WantsPush():
		return p, a2a.Refuse(a2a.CodeNoPush, a2a.NoPush)
	}
	if p.Message.ID == "" {
		p.Message.ID = rand.Text()
	}
	p.Upgrade()
	return a2a.Params{Message: p.Message, Configuration: p.Configuration, Metadata: p.Metadata}, nil
}

// isRequest tells the params of SendMessage from data that happens to have a member called message.
func isRequest(payload jsontext.Value) bool {
	for name, message := range wire.Members(payload) {
		if string(name) != "message" {
			continue
		}
		for name := range wire.Members(message) {
			if string(name) == "parts" {
				return true
			}
		}
	}
	return false
}

// plainMessage makes a text part of text, and a data part of data or else of all that is left.
func plainMessage(payload jsontext.Value) (*a2a.Message, error) {
	if payload.Kind() == '"' {
		return &a2a.Message{Parts: []a2a.Part{{Text: new(string(wire.Text(payload)))}}}, nil
	}
	if payload.Kind() != '{' {
		return &a2a.Message{Parts: []a2a.Part{{Data: payload}}}, nil
	}
	var plain struct {
		Text      *string        `json:"text"`
		TaskID    string         `json:"taskId,case:ignore"`
		ContextID string         `json:"contextId,case:ignore"`
		Rest      jsontext.Value `json:",embed"` //nolint:staticcheck // The linter does not know this option.
	}
	if err := json.Unmarshal(payload, &plain); err != nil {
		return nil, err
	}
	message := &a2a.Message{TaskID: plain.TaskID, ContextID: plain.ContextID}
	if plain.Text != nil {
		message.Parts = []a2a.Part{{Text: plain.Text}}
	}
	var only struct {
		Data jsontext.Value `json:"data"`
	}
	if json.Unmarshal(plain.Rest, &only, json.RejectUnknownMembers(true)) == nil {
		plain.Rest = only.Data
	}
	if len(plain.Rest) > 0 {
		message.Parts = append(message.Parts, a2a.Part{Data: plain.Rest})
	}
	return message, nil
}

func misfit(err error) error {
	return wire.Refuse(wire.InvalidPayload, "the payload does not fit the A2A method: %v", err)
}
