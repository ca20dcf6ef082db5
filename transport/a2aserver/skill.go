package a2aserver

import (
	"cmp"
	"crypto/rand"
	"strings"
	"time"

	"github.com/agent-reach/reach/transport/a2a"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const timestampLayout = "2006-01-02T15:04:05.000Z"

// choice is how metadata or a data part names a skill.
type choice struct {
	Skill     string         `json:"skill"`
	SkillID   string         `json:"skillId,case:ignore"`
	Operation string         `json:"operation"`
	Payload   jsontext.Value `json:"payload"`
}

func (c choice) name() string { return cmp.Or(c.Skill, c.SkillID, c.Operation) }

// readSkill returns the operation that a message names, if it does, and its payload.
func readSkill(params *a2a.Params) (operation string, payload jsontext.Value) {
	if params.Message == nil {
		return "", nil
	}
	for _, metadata := range []jsontext.Value{params.Message.Metadata, params.Metadata} {
		var chosen choice
		if json.Unmarshal(metadata, &chosen) == nil {
			operation = cmp.Or(operation, chosen.name())
		}
	}
	payload = payloadOf(params.Message.Parts)
	var chosen choice
	// A payload of its own may well have a member called operation.
	if operation == "" && json.Unmarshal(payload, &chosen, json.RejectUnknownMembers(true)) == nil &&
		chosen.name() != "" && (chosen.Payload != nil || chosen.Operation == "") {
		if operation, payload = chosen.name(), chosen.Payload; payload == nil {
			payload = jsontext.Value("{}")
		}
	}
	return operation, payload
}

// payloadOf returns the first data part, or else the text: as the JSON object that it is, or as {"text": …}.
func payloadOf(parts []a2a.Part) jsontext.Value {
	var texts []string
	for _, part := range parts {
		if part.Data != nil {
			return part.Data
		}
		if part.Text != nil {
			texts = append(texts, *part.Text)
		}
	}
	text := strings.Join(texts, "\n")
	if object := jsontext.Value(strings.TrimSpace(text)); object.Kind() == '{' && object.IsValid() {
		return object
	}
	if texts == nil {
		return nil
	}
	return a2a.Encode(map[string]string{"text": text})
}

// runSkill answers a request to a service that is not an A2A agent.
func (x *exchange) runSkill(method a2a.Method, params *a2a.Params, service *wire.Definition) {
	switch {
	case method == a2a.ListTasks:
		x.succeed(a2a.TaskPage{})
		return
	case method.Operation != wire.A2ASendMessage || params.Message.TaskID != "":
		x.fail(a2a.Refuse(a2a.CodeTaskNotFound, "task not found; a task of %s lasts only as long as its stream", x.service), true)
		return
	}
	call := x.skillCall(params, service)
	task := skillTask{exchange: x, id: rand.Text(), contextID: cmp.Or(call.SessionID, rand.Text())}
	var progress func(jsontext.Value)
	if call.SessionID = task.contextID; method.Streams {
		progress = task.progress
	}
	switch reply, err := x.handle(call, progress); {
	case err != nil && !x.streaming:
		x.fail(err, false)
	case err != nil:
		e := wire.Classify(err)
		task.update(a2a.StateFailed, a2a.Part{Text: new(e.Error())}, a2a.Part{Data: a2a.Encode(detailsOf(e))})
	case method.Streams:
		task.complete(reply.Response)
	default:
		x.succeed(x.inVersion(a2a.Event{Message: task.message("", dataPart(reply.Response))}))
	}
}

func (x *exchange) skillCall(params *a2a.Params, service *wire.Definition) *wire.Call {
	call := new(wire.Call)
	if call.Operation, call.Payload = readSkill(params); call.Operation == "" && len(service.Capabilities) == 1 {
		call.Operation = service.Capabilities[0].Name
	}
	switch message := params.Message; {
	case max(len(call.Operation), len(message.ContextID), len(message.ID)) > wire.MaxIDBytes:
		call.Operation, call.Refusal = "", wire.Refuse(wire.InvalidPayload, "a skill, messageId or contextId may have up to %d bytes", wire.MaxIDBytes)
	case call.Payload == nil:
		call.Refusal = refuse(a2a.CodeUnsupportedContent, "%s takes a data part or text, not files", x.service)
	case call.Operation == "":
		call.Refusal = wire.Refuse(wire.InvalidPayload, `%s has several skills; name one of its card as "metadata": {"skill": …}`, x.service)
	default:
		call.SessionID, call.IdempotencyKey = message.ContextID, message.ID
		call.Refusal = wire.CheckJSON(call.Payload, x.limits.JSONDepth)
	}
	return call
}

// skillTask shows one streamed call as a task.
type skillTask struct {
	*exchange
	id, contextID string
}

// begin waits for the first news, so that a refusal is an error and not a failed task.
func (t *skillTask) begin() {
	if !t.streaming {
		t.emit(a2a.Event{Task: &a2a.Task{ID: t.id, ContextID: t.contextID, Status: statusNow(a2a.StateWorking)}})
	}
}

func (t *skillTask) progress(data jsontext.Value) {
	t.begin()
	if data.Kind() == '"' {
		t.update(a2a.StateWorking, a2a.Part{Text: new(string(wire.Text(data)))})
	} else {
		t.update(a2a.StateWorking, dataPart(data))
	}
}

func (t *skillTask) complete(response jsontext.Value) {
	t.begin()
	artifact := &a2a.Artifact{ID: "response", Parts: []a2a.Part{dataPart(response)}}
	t.emit(a2a.Event{ArtifactUpdate: &a2a.Update{TaskID: t.id, ContextID: t.contextID, Artifact: artifact, LastChunk: true}})
	t.update(a2a.StateCompleted)
}

func (t *skillTask) update(state string, parts ...a2a.Part) {
	status := statusNow(state)
	if len(parts) > 0 {
		status.Message = t.message(t.id, parts...)
	}
	t.emit(a2a.Event{StatusUpdate: &a2a.Update{TaskID: t.id, ContextID: t.contextID, Status: &status}})
}

func (t *skillTask) message(task string, parts ...a2a.Part) *a2a.Message {
	return &a2a.Message{ID: rand.Text(), TaskID: task, ContextID: t.contextID, Role: a2a.RoleAgent, Parts: parts}
}

func statusNow(state string) a2a.Status {
	return a2a.Status{State: state, Timestamp: time.Now().UTC().Format(timestampLayout)}
}

// dataPart sends null as an empty object, since clients take a part with null for one without content.
func dataPart(data jsontext.Value) a2a.Part {
	if kind := data.Kind(); kind == 'n' || kind == 0 {
		data = jsontext.Value("{}")
	}
	return a2a.Part{Data: data, MediaType: jsonType}
}
