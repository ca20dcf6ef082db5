package mcpserver

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	maxRounds = 16
	// answerTimeout leaves a person the time to fill in a form.
	answerTimeout = 10 * time.Minute
)

// inquire puts the questions of an input_required result to a client from before
// 2026-07-28, as requests of the server's. It returns the params that carry the answers.
func (r *request) inquire(ctx context.Context, result jsontext.Value, round int) (object, error) {
	if round >= maxRounds {
		return nil, unanswered("it still had questions after %d rounds", maxRounds)
	}
	var answers object
	for key, question := range wire.Members(member(result, "inputRequests")) {
		answer, err := r.put(ctx, question)
		if err != nil {
			return nil, err
		}
		answers = answers.with(string(key), answer)
	}
	return object{}.with("inputResponses", answers.done()).with("requestState", member(result, "requestState")), nil
}

func (r *request) put(ctx context.Context, question jsontext.Value) (jsontext.Value, error) {
	method := text(member(question, "method"))
	capability, _, _ := strings.Cut(method, "/")
	if r.send == nil || member(r.session.capabilities(), capability) == nil {
		return nil, unanswered("this client does not offer %.64q", method)
	}
	id, answered := rand.Text(), make(chan jsontext.Value, 1)
	defer r.post.expect(r.session.note(noteAnswer, id, nil), func(answer jsontext.Value) {
		select {
		case answered <- answer:
		default:
		}
	})()
	r.send(envelope(quote(id)).with("method", quote(method)).with("params", member(question, "params")).done())
	select {
	case answer := <-answered:
		if result := member(answer, "result"); result != nil {
			return result, nil
		}
		return nil, unanswered("the client refused %.64q: %.256s", method, text(member(member(answer, "error"), "message")))
	case <-time.After(answerTimeout):
		return nil, unanswered("the client did not answer %.64q within %s", method, answerTimeout)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func unanswered(format string, args ...any) error {
	return wire.Fail(wire.AgentError, wire.Yes, "the service needs more input to finish, but "+format, args...)
}
