package reach

import (
	"context"
	"fmt"
	"slices"

	"github.com/agent-reach/reach/transport/wire"
)

// ToolMessage answers one tool call in OpenAI's Chat Completions form.
type ToolMessage struct {
	Role       string `json:"role"`
	ToolCallID string `json:"tool_call_id"`
	Content    string `json:"content"`
}

// ToolResult answers one tool_use block in Anthropic's Messages form.
type ToolResult struct {
	Type      string `json:"type"`
	ToolUseID string `json:"tool_use_id"`
	Content   string `json:"content"`
	IsError   bool   `json:"is_error,omitzero"`
}

// OpenAI returns the tools of a Chat Completions request.
func (t *Toolbox) OpenAI() JSON { return t.openAI.Clone() }

// Anthropic returns the tools of a Messages request.
func (t *Toolbox) Anthropic() JSON { return t.anthropic.Clone() }

// RunOpenAI runs the tool_calls of an assistant's message concurrently, and
// returns the messages to send next. A failed call is an answer too, which the model can act on.
func (t *Toolbox) RunOpenAI(ctx context.Context, message JSON) ([]ToolMessage, error) {
	var read struct {
		Calls []struct {
			ID       string `json:"id"`
			Function struct {
				Name      string `json:"name"`
				Arguments string `json:"arguments"`
			} `json:"function"`
		} `json:"tool_calls"`
	}
	if err := readMessage(message, &read); err != nil {
		return nil, err
	}
	answers := make([]ToolMessage, len(read.Calls))
	concurrently(len(answers), func(i int) {
		call := read.Calls[i]
		content, _ := t.answer(ctx, call.Function.Name, JSON(call.Function.Arguments))
		answers[i] = ToolMessage{Role: "tool", ToolCallID: call.ID, Content: content}
	})
	return answers, ctx.Err()
}

// RunAnthropic is [Toolbox.RunOpenAI] for the tool_use blocks of a message. It
// returns the content of the user's next message.
func (t *Toolbox) RunAnthropic(ctx context.Context, message JSON) ([]ToolResult, error) {
	type block struct {
		Type  string `json:"type"`
		ID    string `json:"id"`
		Name  string `json:"name"`
		Input JSON   `json:"input"`
	}
	var read struct {
		Content []block `json:"content"`
	}
	if err := readMessage(message, &read); err != nil {
		return nil, err
	}
	uses := slices.DeleteFunc(read.Content, func(b block) bool { return b.Type != "tool_use" })
	answers := make([]ToolResult, len(uses))
	concurrently(len(answers), func(i int) {
		content, failed := t.answer(ctx, uses[i].Name, uses[i].Input)
		answers[i] = ToolResult{Type: "tool_result", ToolUseID: uses[i].ID, Content: content, IsError: failed}
	})
	return answers, ctx.Err()
}

// readMessage insists on a role, or else a whole completion would read as a message without tool calls.
func readMessage(message JSON, into any) error {
	var head struct {
		Role string `json:"role"`
	}
	if err := decode(message, &head); err != nil || head.Role == "" {
		return wire.Refuse(InvalidPayload, "this is not a message; pass the assistant's, which is a JSON object with a role")
	}
	if err := decode(message, into); err != nil {
		return wire.Refuse(InvalidPayload, "the assistant's message cannot be read: %v", err)
	}
	return nil
}

// answer runs a tool call, and words its outcome for the model.
func (t *Toolbox) answer(ctx context.Context, name string, arguments JSON) (content string, failed bool) {
	response, err := t.Run(ctx, name, arguments)
	if err != nil {
		failure := wire.Classify(err)
		return fmt.Sprintf("%v (executed: %s)", failure, failure.Executed), true
	}
	return string(response), false
}
